#include "bindings/linear.hpp"
#include "bregman/subset/search.hpp"

namespace bregman::bindings {
namespace {

struct SubsetWorkspace {
  Dataset data;
  SubsetSearch search;
  LinearSolver solver;
};

// What fit_subset and fit_subset_path share.
struct SubsetRequest : LinearRequest {
  SubsetRequest(Arguments& arguments, py::handle given_task, const py::dict& given)
      : LinearRequest(arguments, given_task, given),
        refit(given["refit"].cast<bool>()),
        keep_trace(given["trace"].cast<bool>()),
        time_limit(given["time_limit"].cast<double>()) {
    const auto indices = [&](const char* name, Index size) {
      const IndexSpan values = arguments.indices(given[name], 0, rules.groups, size);
      return Indices(values.begin(), values.end());
    };
    rules.groups = given["n_groups"].cast<Index>();
    require(rules.groups >= 0 && rules.groups <= task.features.columns,
            "Every group needs a column.");
    rules.group_of = indices("group_of", task.features.columns);
    rules.include = indices("include", Arguments::kAnySize);
    rules.exclude = indices("exclude", Arguments::kAnySize);
    limits = {settings, given["gap"].cast<double>(), given["n_best"].cast<Index>(),
              given["max_nodes"].cast<Index>()};
    require(limits.n_best > 0 && limits.gap >= 0 && limits.gap < 1,
            "n_best or gap is out of range.");
  }

  // Searches, records the results, and returns the best support.
  Indices search(SubsetWorkspace& work, Index k, double at_C, const SearchPlan& plan, Watch watch,
                 Record& record) const {
    SubsetRules limited = rules;
    limited.k = std::max<Index>(k, 0);
    const Penalty penalty(at_C, signs);
    SubsetProblem problem(
        work.data.problem(loss, penalty, {watch.interrupt, seconds_now() + time_limit}), limited);
    SearchResult result = work.search.run(problem, limits, plan);

    Fit fit;
    fit.columns = result.subsets[0].columns, fit.weights = result.subsets[0].weights;
    if (refit) {
      // An interrupted search still owes its model, so that refit runs to its end.
      const bool stopped = result.status == SearchStatus::kInterrupted;
      const LinearProblem logistic = work.data.problem({}, penalty, stopped ? Watch() : watch);
      fit.evaluate(logistic);
      work.solver.solve(logistic, {}, fit);
      record.add_model(logistic.in_caller_units(fit.columns, fit.weights));
    } else {
      record.add_model(problem.linear.in_caller_units(fit.columns, fit.weights));
    }
    for (const Subset& subset : result.subsets) {
      record.add("chosen", subset.support), record.add("objectives", subset.objective);
    }
    record.add("chosen_count", double(result.subsets[0].support.size()));
    record.add("status", double(result.status));
    record.add("lower_bound", result.bound);
    record.add("nodes", double(result.nodes));
    if (!keep_trace) result.trace.erase(result.trace.begin(), result.trace.end() - 1);
    record.add_table("trace", result.trace);
    return result.subsets[0].support;
  }

  bool refit, keep_trace;
  double time_limit;
  SubsetRules rules;
  SubsetSettings limits;
};

// Lends the oracle to Python's loop, and turns what that raises into a stop.
bool run_cutting_planes(py::handle loop, CutOracle& oracle, Session& session) {
  std::optional<bool> finished;
  session.call_python([&] {
    try {
      finished = loop(py::cast(&oracle, py::return_value_policy::reference)).cast<bool>();
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_TimeoutError)) throw;
    }
  });
  if (finished) return *finished;
  oracle.problem.linear.watch.check();
  throw OutOfTime{};
}

py::tuple fit_subset(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  SubsetRequest request(arguments, task, given);
  const auto k = given["k"].cast<Index>();
  const py::object loop = given["cutting_planes"];
  Batch batch(arguments, segments, request.task.features.rows);

  SearchPlan plan{.prove = given["prove"].cast<bool>()};
  if (!loop.is_none()) {
    plan.cutting_planes = [&](CutOracle& oracle) {
      return run_cutting_planes(loop, oracle, batch.session);
    };
  }
  if (batch.size() == 1) {
    request.limits.threads = std::clamp<Index>(given["threads"].cast<Index>(), 1, 1024);
    plan.listener = [&](const SearchPoint& at) {
      batch.objective = at.objective, batch.bound = at.bound;
    };
  }
  return batch.run<SubsetWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
    const LinearProblem problem = request.load(work.data, rows, watch, record);
    request.search(work, k, problem.penalty.C(), plan, watch, record);
  });
}

// The heuristic at every C and k. Each search starts from the last C's answer at the same k, or
// else from the last k's.
py::tuple fit_subset_path(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const SubsetRequest request(arguments, task, given);
  const auto ks = given["ks"].cast<Indices>();
  require(std::ranges::is_sorted(ks), "The values of k must rise.");
  std::vector<double> Cs;
  for (const py::handle C : given["Cs"]) Cs.push_back(request.checked_C(C));
  return Batch(arguments, segments, request.task.features.rows)
      .run<SubsetWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
        load_segment(work.data, request.task, rows, watch, record);
        std::vector<Indices> supports(ks.size());
        for (Index c = 0; c < length(Cs); ++c) {
          for (Index i = 0; i < length(ks); ++i) {
            const SearchPlan plan{.prove = false, .start = supports[c == 0 && i > 0 ? i - 1 : i]};
            watch.check();
            supports[i] = request.search(work, ks[i], Cs[c], plan, watch, record);
          }
        }
      });
}

py::tuple cut_arrays(const Cut& cut) { return py::make_tuple(cut.constant, to_array(cut.prices)); }

// Inside Python's loop, any stop is a TimeoutError. run_cutting_planes then finds out which it was.
template <class Body>
auto without_gil(Body body) {
  try {
    const ReleasedGil released;
    return body();
  } catch (const Interrupted&) {
  } catch (const OutOfTime&) {
  }
  py::set_error(PyExc_TimeoutError, "The search was stopped.");
  throw py::error_already_set();
}

Indices positions_among_candidates(const SubsetProblem& problem, IndexSpan groups) {
  Indices positions;
  for (const Index group : groups) {
    positions.push_back(std::ranges::lower_bound(problem.candidates, group) -
                        problem.candidates.begin());
  }
  return positions;
}

}  // namespace

void bind_subset(py::module_& module) {
  module.def("fit_subset", fit_subset);
  module.def("fit_subset_path", fit_subset_path);
  py::class_<CutOracle>(module, "CutOracle", py::module_local())
      .def_property_readonly("budget", [](CutOracle& self) { return self.problem.budget; })
      .def_property_readonly("cutoff", [](CutOracle& self) { return self.incumbents.cutoff(); })
      .def_property_readonly("best_objective",
                             [](CutOracle& self) { return self.incumbents.best_objective(); })
      .def_readwrite("rounds", &CutOracle::rounds)
      .def_readonly("bound", &CutOracle::bound)
      .def_readonly("fitted_bound", &CutOracle::fitted_bound)
      .def("twins",
           [](CutOracle& self) {
             Indices leaders;
             for (const Index group : self.problem.candidates)
               leaders.push_back(self.problem.twin_of[group]);
             return positions_among_candidates(self.problem, leaders);
           })
      .def("best_support",
           [](CutOracle& self) {
             return positions_among_candidates(self.problem, self.incumbents.list()[0].support);
           })
      .def("check",
           [](CutOracle& self) { without_gil([&] { self.problem.linear.watch.check(); }); })
      .def("record", &CutOracle::record)
      .def("cut_at",
           [](CutOracle& self, const Indices& support) {
             return cut_arrays(without_gil([&] { return self.cut_at(support); }));
           })
      .def("cut_at_relaxation", [](CutOracle& self) {
        return cut_arrays(without_gil([&] { return self.cut_at_relaxation(); }));
      });
}

}  // namespace bregman::bindings
