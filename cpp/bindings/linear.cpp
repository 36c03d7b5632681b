#include "bindings/linear.hpp"

#include "bregman/linear/choose_ridge.hpp"

namespace bregman::bindings {

double regularisation(py::handle C) {
  const double value = C.cast<double>();
  require(value >= 1e-30 && value <= 1e30, "C must be between 1e-30 and 1e30.");
  return value;
}

LinearRequest::LinearRequest(Arguments& arguments, py::handle given_task, const py::dict& given)
    : task(arguments, given_task),
      settings{choice<LinearMethod>(given["solver"], {"auto", "newton", "lbfgs", "dual"}),
               given["tol"].cast<double>(), given["max_iter"].cast<Index>()} {
  if (task.has_labels()) {
    loss.link = arguments.link(given["link"]);
  } else {
    const bool counts = choice<bool>(given["loss"], {"squared", "poisson"});
    loss.family = counts ? LossChoice::kPoisson : LossChoice::kSquared;
  }
  const py::object given_signs = given["signs"], given_C = given["C"];
  if (!given_signs.is_none()) signs = arguments.indices(given_signs, -1, 2, task.features.columns);
  if (!given_C.is_none()) C = checked_C(given_C);
}

double LinearRequest::checked_C(py::handle value) const {
  const bool no_ridge = loss.family == LossChoice::kSquared && value.cast<double>() == kInfinity;
  return no_ridge ? kInfinity : regularisation(value);
}

LinearProblem LinearRequest::pose(Dataset& data, IndexSpan with_signs, Watch watch, Record& record,
                                  Fit* start) const {
  LinearProblem problem = data.problem(loss, Penalty(C.value_or(1), with_signs), watch);
  Fit unwanted;
  Fit& fit = start ? *start : unwanted;
  if (start || !C) fit.start(problem, problem.design.varying_columns());
  if (!C) problem.penalty = problem.penalty.with_C(choose_C(problem, fit));
  record.add("C", problem.penalty.C());
  return problem;
}

LinearProblem LinearRequest::load(Dataset& data, IndexSpan rows, Watch watch, Record& record,
                                  Fit* start) const {
  load_segment(data, task, rows, watch, record);
  return pose(data, signs, watch, record, start);
}

void LinearRequest::solve(const LinearProblem& problem, LinearSolver& solver, Fit& fit,
                          Record& record) const {
  const bool by_dual = solver.solve(problem, settings, fit);
  solver.polish(problem, settings, fit);
  record.add("objective", fit.objective);
  record.add("lower_bound", std::min(fit.bound, fit.objective));
  if (!task.has_labels()) record.add("null_objective", null_objective(problem));
  record.add("n_iter", double(fit.iterations));
  record.add("by_dual", double(by_dual));
}

namespace {

py::tuple fit_linear(py::handle task, py::handle segments, const py::dict& given) {
  struct Workspace {
    Dataset data;
    LinearSolver solver;
    Fit fit;
  };
  Arguments arguments;
  const LinearRequest request(arguments, task, given);
  return Batch(arguments, segments, request.task.features.rows)
      .run<Workspace>([&](Workspace& work, IndexSpan rows, Watch watch, Record& record) {
        Fit& fit = work.fit;
        const LinearProblem problem = request.load(work.data, rows, watch, record, &fit);
        request.solve(problem, work.solver, fit, record);
        record.add_model(problem.in_caller_units(fit.columns, fit.weights));
      });
}

}  // namespace

void bind_linear(py::module_& module) { module.def("fit_linear", fit_linear); }

}  // namespace bregman::bindings
