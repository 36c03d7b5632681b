#include "bindings/session.hpp"
#include "bregman/additive/effects.hpp"

namespace bregman::bindings {
namespace {

// One field of many records.
struct RecordField {
  RecordField(Arguments& arguments, const py::dict& fields, const char* name) {
    const py::tuple pair = fields[name];
    values = arguments.vector<double>(pair[0]);
    offsets = arguments.offsets(pair[1], length(values));
  }
  Values of(Index model) const {
    require(model + 1 < length(offsets), "A model is missing.");
    return values.subspan(offsets[model], offsets[model + 1] - offsets[model]);
  }

  Values values;
  IndexSpan offsets;
};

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
        variables_(arguments, fields, "variables"),
        edge_counts_(arguments, fields, "edge_counts"),
        edges_(arguments, fields, "edges"),
        effects_(arguments, fields, "effects") {
    const py::sequence special = layout.attr("special");
    for (Index v = 0; v < columns; ++v) {
      special_.push_back(arguments.vector<double>(py::object(special[v])));
    }
  }

  Index models() const { return length(variables_.offsets) - 1; }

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
  RecordField variables_, edge_counts_, edges_, effects_;
};

// Each row's `width` scores without the intercept, by the model that `owner` gives for it, or by
// the only one. The result is rows by variables by scores, with one variable unless `by_variable`.
py::array_t<double> additive_effects(py::handle X, py::handle layout, const py::dict& fields,
                                     py::handle owner, Index width, bool by_variable) {
  Arguments arguments;
  const Features features = arguments.matrix(X);
  const StoredEffects stored(arguments, layout, fields, features.columns);
  require(width > 0 && !std::holds_alternative<SparseInput>(features.matrix), "X must be dense.");
  const Index rows = features.rows, parts = by_variable ? features.columns : 1;
  const IndexSpan model_of =
      owner.is_none() ? IndexSpan() : arguments.indices(owner, 0, stored.models(), rows);
  py::array_t<double> result({rows, parts, width});
  double* out = result.mutable_data();
  std::fill_n(out, result.size(), 0.0);

  Session session;
  session.run_or_raise([&] {
    for (Index first = 0, end = 0; first < rows; first = end) {
      const Index model = model_of.empty() ? 0 : model_of[first];
      const Index limit = std::min(rows, (first / RowRun::kLongest + 1) * RowRun::kLongest);
      end = model_of.empty() ? limit : first + 1;
      while (end < limit && model_of[end] == model) ++end;
      stored.for_each(model, width, [&](Index v, const Effects& effects) {
        double* own = out + (first * parts + (by_variable ? v : 0)) * width;
        effects.add(features, v, {first, end - first}, own, parts * width);
      });
      if (end % RowRun::kLongest == 0) session.watch().check();
    }
  });
  return result;
}

}  // namespace

void bind_additive_prediction(py::module_& module) {
  module.def("additive_effects", additive_effects);
}

}  // namespace bregman::bindings
