#include "bindings/subset.hpp"

#include "bregman/subset/path.hpp"

namespace bregman::bindings {
namespace {

// Python gives the group of each column, and columns of one variable are in one group.
SubsetRules read_rules(Arguments& arguments, const py::dict& given, IndexSpan variable_of) {
  SubsetRules rules;
  rules.k = given["k"].cast<Index>();
  rules.groups = given["n_groups"].cast<Index>();
  require(rules.groups > 0 && rules.groups <= length(variable_of), "Every group needs a column.");
  const auto groups_in = [&](py::handle list, Index size = Arguments::kAnySize) {
    const IndexSpan values = arguments.indices(list, 0, rules.groups, size);
    return Indices(values.begin(), values.end());
  };
  const Indices by_column = groups_in(given["group_of"], length(variable_of));
  rules.group_of.resize(std::ranges::max(variable_of) + 1);
  for (Index j = 0; j < length(by_column); ++j) rules.group_of[variable_of[j]] = by_column[j];
  rules.include = groups_in(given["include"]);
  rules.exclude = groups_in(given["exclude"]);
  for (const py::handle rivals : given["exclusive"]) rules.exclusive.push_back(groups_in(rivals));
  return rules;
}

SubsetSettings read_limits(const py::dict& given, const LinearSettings& fit) {
  const SubsetSettings settings{
      .fit = fit,
      .gap = given["gap"].cast<double>(),
      .n_best = given["n_best"].cast<Index>(),
      .max_nodes = given["max_nodes"].cast<Index>(),
      .time_limit = given["time_limit"].cast<double>(),
      .bounds = choice<BoundChoice>(
          given["bounds"], {"auto", "enumeration", "gradient", "newton", "planned", "leaps"})};
  require(settings.n_best > 0 && settings.gap >= 0 && settings.gap < 1,
          "n_best or gap is out of range.");
  return settings;
}

void record_charges(const SubsetProblem& problem, const SubsetRules& rules, const Subset& best,
                    Record& record) {
  std::vector<double> pairs;
  for (Index v = 0; v < problem.variable_charges.size(); ++v) {
    if (problem.variable_charges[v] == 0) continue;
    const Index group = rules.group_of[v];
    if (std::ranges::count(best.support, group) || std::ranges::count(rules.include, group)) {
      pairs.insert(pairs.end(), {double(v), problem.variable_charges[v]});
    }
  }
  record.add("charges", Values(pairs));
}

struct SubsetWorkspace {
  Dataset data;
  SubsetSearch search;
};

py::tuple fit_subset(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const LinearRequest linear(arguments, task, given);
  SubsetRequest request(arguments, given, linear);
  Batch batch(arguments, segments, linear.task.features.rows);
  request.join(batch, given);
  return batch.run<SubsetWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
    const LinearProblem problem = linear.load(work.data, rows, watch, record);
    record.add_model(request.search(problem, request.variable_of, {}, work.search, record));
  });
}

// The heuristic at every C and k.
py::tuple fit_subset_path(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const LinearRequest linear(arguments, task, given);
  const SubsetRequest request(arguments, given, linear);
  const auto ks = given["ks"].cast<Indices>();
  require(std::ranges::is_sorted(ks), "The values of k must rise.");
  std::vector<Penalty> penalties;
  for (const py::handle C : given["Cs"]) penalties.emplace_back(linear.checked_C(C), linear.signs);
  Batch batch(arguments, segments, linear.task.features.rows);
  return batch.run<SubsetWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
    load_segment(work.data, linear.task, rows, watch, record);
    SubsetPath path(ks);
    for (const Penalty& penalty : penalties) {
      SubsetProblem problem(work.data.problem(linear.loss, penalty, watch), linear.loss,
                            request.rules, request.variable_of, {});
      path.follow(problem, request.settings, work.search, [&](const SearchResult& result) {
        record.add_model(request.report(problem, result, record));
      });
    }
  });
}

}  // namespace

SubsetRequest::SubsetRequest(Arguments& arguments, const py::dict& given,
                             const LinearRequest& linear)
    : loss(linear.loss),
      settings(read_limits(given, linear.settings)),
      plan{.prove = given["prove"].cast<bool>()},
      refit(given["refit"].cast<bool>() && linear.task.has_labels()),
      keep_trace(given["trace"].cast<bool>()) {
  const Index columns = linear.task.features.columns;
  variable_of = arguments.indices(given["variable_of"], 0, columns, columns);
  rules = read_rules(arguments, given, variable_of);
}

void SubsetRequest::join(Batch& batch, const py::dict& given) {
  constexpr Index kMostThreads = 1024;
  if (const py::handle loop = given["cutting_planes"]; !loop.is_none()) {
    plan.cutting_planes = [loop, &batch](CutOracle& oracle) {
      return run_cutting_planes(loop, oracle, batch.session);
    };
  }
  if (batch.size() != 1) return;
  settings.threads = std::clamp<Index>(given["threads"].cast<Index>(), 1, kMostThreads);
  plan.listener = [&batch](const SearchPoint& at) {
    batch.objective = at.objective;
    batch.bound = at.bound;
  };
}

Coefficients SubsetRequest::search(const LinearProblem& linear, IndexSpan variable_of_feature,
                                   Values spent, SubsetSearch& work, Record& record) const {
  SubsetProblem problem(linear, loss, rules, variable_of_feature, spent);
  SharedTables tables(problem);
  return report(problem, work.run(problem, tables, settings, plan), record);
}

Coefficients SubsetRequest::report(const SubsetProblem& problem, const SearchResult& result,
                                   Record& record) const {
  for (const Subset& subset : result.subsets) {
    record.add("chosen", subset.support);
    record.add("chosen_count", double(subset.support.size()));
    record.add("objectives", subset.objective);
  }
  const Subset& best = result.subsets.front();
  record_charges(problem, rules, best, record);
  record.add("null_objective", problem.null_objective);
  record.add("status", double(result.status));
  record.add("lower_bound", result.bound);
  record.add("nodes", double(result.nodes));
  record.add_table("trace", keep_trace ? result.trace : std::vector{result.trace.back()});
  if (!refit) return problem.linear.in_caller_units(best.columns, best.weights);
  return problem.linear.in_caller_units(best.columns,
                                        refit_logistic(problem.linear, result).weights);
}

void bind_subset(py::module_& module) {
  module.def("fit_subset", fit_subset);
  module.def("fit_subset_path", fit_subset_path);
  bind_cut_oracle(module);
}

}  // namespace bregman::bindings
