#include "bindings/prediction.hpp"
#include "bregman/additive/effects.hpp"

namespace bregman::bindings {
namespace {

// Removes the first entries of a list, and returns them.
Values take(Values& list, double count) {
  require(count >= 0 && count <= double(list.size()), "The effects do not match their bins.");
  const Values first = list.first(std::size_t(count));
  list = list.subspan(first.size());
  return first;
}

// The variables of many additive models, as their records hold them.
class StoredEffects {
 public:
  StoredEffects(Arguments& arguments, py::handle layout, const py::dict& fields, Index columns)
      : forms_(arguments.indices(layout.attr("forms"), 0, 3, columns)),
        variables_(arguments, fields["variables"]),
        edge_counts_(arguments, fields["edge_counts"]),
        edges_(arguments, fields["edges"]),
        effects_(arguments, fields["effects"]) {
    const py::sequence special = layout.attr("special");
    for (Index v = 0; v < columns; ++v) {
      special_.push_back(arguments.vector<double>(py::object(special[v])));
    }
  }

  Index models() const { return variables_.models(); }

  // Calls visit(variable, its effects) for each variable of a model with `width` scores.
  template <class Visit>
  void for_each(Index model, Index width, Visit visit) const {
    Values counts = edge_counts_.of(model), edges = edges_.of(model), effects = effects_.of(model);
    for (const double variable : variables_.of(model)) {
      require(variable >= 0 && variable < double(forms_.size()), "A variable is unknown.");
      const Index v = Index(variable);
      const Bins bins{Form(forms_[v]), take(edges, take(counts, 1)[0]), special_[v]};
      visit(v, Effects{bins, take(effects, double(bins.slots() * width)).data(), width});
    }
  }

 private:
  IndexSpan forms_;
  std::vector<Values> special_;
  Field variables_, edge_counts_, edges_, effects_;
};

// Each row's `width` scores without the intercept, by the model that `owner` gives for it, or by
// the only one. The result is rows by variables by scores, with one variable unless `by_variable`.
py::array additive_effects(py::handle X, py::handle layout, const py::dict& fields,
                           py::handle owner, Index width, bool by_variable) {
  Arguments arguments;
  const Features features = arguments.matrix(X);
  const StoredEffects stored(arguments, layout, fields, features.columns);
  require(width > 0 && !std::holds_alternative<SparseInput>(features.matrix), "X must be dense.");
  const Index rows = features.rows, parts = by_variable ? features.columns : 1;
  constexpr double kMostValues = 0x1p60;  // so that no count of bytes overflows
  require(double(rows + 1) * double(parts + 1) * double(width) < kMostValues,
          "The result is too large.");
  const auto add_run = [&](RowRun run, Index model, double* out) {
    std::fill_n(out, run.count * parts * width, 0.0);
    stored.for_each(model, width, [&](Index v, const Effects& effects) {
      effects.add(features, v, run, out + (by_variable ? v : 0) * width, parts * width);
    });
  };
  return for_each_run(arguments, owner, stored.models(), rows, parts * width, add_run)
      .reshape({rows, parts, width});
}

}  // namespace

void bind_additive_prediction(py::module_& module) {
  module.def("additive_effects", additive_effects);
}

}  // namespace bregman::bindings
