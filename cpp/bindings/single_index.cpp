#include "bindings/linear.hpp"
#include "bregman/single_index/bregmantron.hpp"
#include "bregman/single_index/learned_link.hpp"

namespace bregman::bindings {
namespace {

BregmanTronSettings bregmantron_settings(const py::dict& given) {
  using Settings = BregmanTronSettings;
  Settings settings;
  settings.target = choice<Settings::Target>(given["target"], {"labels", "previous"});
  settings.min_slopes = given["min_slopes"].cast<std::vector<double>>();
  settings.max_slopes = given["max_slopes"].cast<std::vector<double>>();
  if (py::isinstance<py::str>(given["learning_rate"])) {
    settings.rate = choice<Settings::Rate>(given["learning_rate"], {"auto", "theorem"});
  } else {
    settings.rate = Settings::Rate::kGiven;
    settings.given_rate = given["learning_rate"].cast<double>();
  }
  if (!given["stability"].is_none()) {
    const auto [alpha, beta] = given["stability"].cast<std::pair<double, double>>();
    settings.stability = {alpha, beta};
  }
  settings.max_rounds = given["max_iter"].cast<Index>();
  settings.tolerance = given["tol"].cast<double>();
  settings.validate();
  return settings;
}

struct SingleIndexWorkspace {
  Dataset data;
  BregmanTron solver;
  Vector y;

  void fit(const BregmanTronSettings& settings, Watch watch, double low, double range,
           Record& record) {
    BregmanTron::Result result = solver.fit(data.design(), data.sample(), y, settings, watch);
    for (double& value : result.link.y) value = low + range * value;
    record.add_model(result.model);
    record.add_curve(result.link);
    record.add_table("history", result.history);
    record.add("n_iter", double(result.history.size()));
    record.add("converged", double(result.converged));
  }
};

py::tuple fit_bregmantron(py::handle given_task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const Task task(arguments, given_task);
  require(task.has_labels(), "A classifier needs labels.");
  const BregmanTronSettings settings = bregmantron_settings(given);
  return Batch(arguments, segments, task.features.rows)
      .run<SingleIndexWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
        load_segment(work.data, task, rows, watch, record);
        const Sample& sample = work.data.sample();
        for (Index c = sample.classes() == 2; c < sample.classes(); ++c) {
          work.y.setZero(sample.size());
          work.y.segment(sample.class_start[c], sample.class_start[c + 1] - sample.class_start[c])
              .setOnes();
          work.fit(settings, watch, 0, 1, record);
        }
      });
}

py::tuple fit_slisotron(py::handle given_task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const Task task(arguments, given_task);
  require(length(task.target) == task.features.rows, "A regressor needs a target.");
  BregmanTronSettings settings = bregmantron_settings(given);
  settings.extend = false;
  require(settings.target == BregmanTronSettings::Target::kLabels, "SLIsotron fits the labels.");
  return Batch(arguments, segments, task.features.rows)
      .run<SingleIndexWorkspace>([&](auto& work, IndexSpan rows, Watch watch, Record& record) {
        load_segment(work.data, task, rows, watch, record);
        const auto [low, range] = unit_targets(work.data.sample(), task.target, work.y);
        work.fit(settings, watch, low, range, record);
      });
}

py::tuple fit_learned_link(py::handle given_task, py::handle segments, const py::dict& given) {
  struct Workspace {
    Dataset data;
    LearnedLink solver;
  };
  Arguments arguments;
  const Task task(arguments, given_task);
  const double C = regularisation(given["C"]);
  const auto max_iterations = given["max_iter"].cast<Index>();
  return Batch(arguments, segments, task.features.rows)
      .run<Workspace>([&](Workspace& work, IndexSpan rows, Watch watch, Record& record) {
        load_segment(work.data, task, rows, watch, record);
        const auto& result =
            work.solver.fit(work.data.problem({}, Penalty(C), watch), max_iterations);
        record.add_model(result.model);
        record.add_curve(result.log_odds);
        record.add("C", C);
        record.add("gain", result.gain);
        record.add("n_iter", double(result.iterations));
      });
}

}  // namespace

void bind_single_index(py::module_& module) {
  module.def("fit_bregmantron", fit_bregmantron);
  module.def("fit_slisotron", fit_slisotron);
  module.def("fit_learned_link", fit_learned_link);
}

}  // namespace bregman::bindings
