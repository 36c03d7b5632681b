#include "bindings/linear.hpp"

namespace bregman::bindings {

LinearSettings linear_settings(const py::dict& given) {
  return {choice<LinearMethod>(given["solver"], {"auto", "newton", "lbfgs", "dual"}),
          given["tol"].cast<double>(), given["max_iter"].cast<Index>()};
}

double regularisation(py::handle C) {
  const double value = C.cast<double>();
  require(value >= 1e-30 && value <= 1e30, "C must be between 1e-30 and 1e30.");
  return value;
}

void load_classes(Dataset& data, const Task& task, IndexSpan rows, Watch watch, Record& record) {
  require(!task.labels.class_weight.empty(), "A classifier needs labels.");
  data.assign(task.features, rows, task.weights, &task.labels, watch);
  record.add("classes", data.sample().codes);
  record.add("center", data.design().center());
}

namespace {

py::tuple fit_linear(py::handle given_task, py::handle segments, const py::dict& given) {
  struct Workspace {
    Dataset data;
    LinearSolver solver;
    Fit fit;
  };
  Arguments arguments;
  const Task task(arguments, given_task);
  const LinearSettings settings = linear_settings(given);
  const std::optional<Link> link = arguments.link(given["link"]);
  const double C = regularisation(given["C"]);
  return Batch(arguments, segments, task.features.rows)
      .run<Workspace>([&](Workspace& work, IndexSpan rows, Watch watch, Record& record) {
        load_classes(work.data, task, rows, watch, record);
        const LinearProblem problem = work.data.problem(link, C, watch);
        work.fit.start(problem, problem.design.varying_columns());
        const bool by_dual = work.solver.solve(problem, settings, work.fit);
        work.solver.polish(problem, settings, work.fit);
        record.add_model(problem.design.in_caller_units(work.fit.columns, work.fit.weights));
        record.add("objective", work.fit.objective);
        record.add("lower_bound", std::min(work.fit.bound, work.fit.objective));
        record.add("n_iter", double(work.fit.iterations));
        record.add("by_dual", double(by_dual));
      });
}

}  // namespace

void bind_linear(py::module_& module) { module.def("fit_linear", fit_linear); }

}  // namespace bregman::bindings
