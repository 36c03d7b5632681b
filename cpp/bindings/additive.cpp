#include "bindings/subset.hpp"
#include "bregman/additive/terms.hpp"

namespace bregman::bindings {
namespace {

AdditivePlan read_plan(Arguments& arguments, py::handle given, const Features& features) {
  require(!std::holds_alternative<SparseInput>(features.matrix), "X must be dense.");
  const Index count = features.columns;
  const IndexSpan forms = arguments.indices(given.attr("forms"), 0, 3, count);
  const IndexSpan directions = arguments.indices(given.attr("directions"), -1, 2, count);
  const auto excluded = arguments.vector<bool>(given.attr("excluded"), count);
  const py::sequence special = given.attr("special"), knots = given.attr("knots");
  AdditivePlan plan{{},
                    given.attr("stepped").cast<bool>(),
                    given.attr("choose_directions").cast<bool>(),
                    given.attr("coarse").cast<bool>()};
  for (Index v = 0; v < count; ++v) {
    plan.variables.push_back({Form(forms[v]), arguments.vector<double>(py::object(special[v])),
                              std::nullopt, directions[v], excluded[v]});
    if (knots[v].is_none()) continue;
    const Values edges = arguments.vector<double>(py::object(knots[v]));
    const auto fails_to_rise = [](double below, double above) { return !(below < above); };
    require(forms[v] != Index(Form::kLevels) && !edges.empty() &&
                std::ranges::adjacent_find(edges, fails_to_rise) == edges.end(),
            "Knots must rise.");
    plan.variables.back().edges = edges;
  }
  return plan;
}

struct AdditiveWorkspace {
  AdditiveWorkspace() {
    auto own = std::make_unique<BinnedDesign>();
    design = own.get();
    data.use(std::move(own));
  }

  Dataset data;
  BinnedDesign* design;
  LinearSolver solver;
  SubsetSearch search;
};

// Each row's weight as it was given, and that times its target. An event is of the last class.
Matrix weights_and_targets(const Task& task, const Sample& sample) {
  Matrix table = Matrix::Zero(sample.size(), 2);
  for (Index i = 0; i < sample.size(); ++i) {
    if (sample.rows[i] == Sample::kPadding) continue;
    const bool is_event = i >= sample.class_start[sample.classes() - 1];
    table(i, 0) = task.weights[sample.rows[i]];
    table(i, 1) = table(i, 0) * (task.has_labels() ? is_event : sample.target[i]);
  }
  return table;
}

void record_terms(const AdditiveTerms& terms, IndexSpan kept, const Coefficients& model,
                  const BinnedDesign& design, const Matrix& by_row, Record& record) {
  record.add("intercept", model.intercept);
  record.add("variables", kept);
  for (const char* name :
       {"edges", "edge_counts", "directions", "effects", "slot_totals", "slot_priors"}) {
    record.add(name, Values());  // a model of no variable has these fields too
  }
  for (const Index v : kept) {
    record.add("edges", terms.bins(v).edges);
    record.add("edge_counts", double(terms.bins(v).edges.size()));
    record.add("directions", double(terms.direction(v)));
    record.add("effects", Matrix(terms.effects(v, model.weights).transpose()));
    record.add("slot_totals", Matrix(design.variable(v).column.sums(by_row).transpose()));
    record.add("slot_priors", Matrix(design.variable(v).basis.priors().transpose()));
  }
}

// A search keeps the variables that it chose or had to include, and a plain fit all that it may.
Indices kept_variables(const AdditivePlan& plan, const std::optional<SubsetRequest>& search,
                       IndexSpan variable_of, const Coefficients& model) {
  std::vector<bool> has_weight(plan.variables.size());
  for (Index j = 0; j < length(variable_of); ++j) {
    if (!model.weights.row(j).isZero(0)) has_weight[variable_of[j]] = true;
  }
  Indices kept = first_indices(length(plan.variables));
  std::erase_if(kept, [&](Index v) {
    if (!search || plan.variables[v].excluded) return plan.variables[v].excluded;
    return !has_weight[v] && !std::ranges::count(search->rules.include, search->rules.group_of[v]);
  });
  return kept;
}

py::tuple fit_additive(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const LinearRequest linear(arguments, task, given);
  const Features& features = linear.task.features;
  Batch batch(arguments, segments, features.rows);
  std::optional<SubsetRequest> search;
  if (given.contains("k")) {
    search.emplace(arguments, given, linear);
    search->join(batch, given);
    require(length(search->rules.group_of) == features.columns, "Each column is one variable.");
  }
  const AdditivePlan plan = read_plan(arguments, given["plan"], features);

  return batch.run<AdditiveWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
    load_segment(work.data, linear.task, rows, watch, record);
    const Sample& sample = work.data.sample();
    const LinearProblem unpenalised = work.data.problem(linear.loss, Penalty(1), watch);
    AdditiveTerms terms(plan, features, unpenalised, *work.design);
    terms.refine(unpenalised, work.solver);

    const Indices signs = terms.signs(), variable_of = terms.variable_of();
    Fit fit;
    const LinearProblem problem = linear.pose(work.data, signs, watch, record, &fit);
    if (!plan.stepped) terms.adapt_scales(problem, work.solver, fit);

    Coefficients model;
    if (search) {
      model = search->search(problem, variable_of, terms.spent_parameters(), work.search, record);
    } else {
      linear.solve(problem, work.solver, fit, record);
      model = problem.in_caller_units(fit.columns, fit.weights);
    }
    record_terms(terms, kept_variables(plan, search, variable_of, model), model, *work.design,
                 weights_and_targets(linear.task, sample), record);
  });
}

}  // namespace

void bind_additive(py::module_& module) { module.def("fit_additive", fit_additive); }

}  // namespace bregman::bindings
