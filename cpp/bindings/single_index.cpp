#include "bindings/linear.hpp"
#include "bregman/single_index/bregmantron.hpp"
#include "bregman/single_index/calibration.hpp"
#include "bregman/single_index/learned_link.hpp"
#include "bregman/single_index/segment_effects.hpp"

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
        record.add("gain", result.gain);
        record.add("n_iter", double(result.iterations));
      });
}

py::tuple fit_calibration(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const Values scores = arguments.vector<double>(task.attr("X"));
  const IndexSpan outcome = arguments.indices(task.attr("y"), -1, 2, length(scores));
  const Weights weights{arguments.optional_values(task.attr("sample_weight"), length(scores))};
  const CalibrationSettings settings{
      choice<CalibrationSettings::Scores>(given["scores"], {"auto", "probability", "margin"}),
      given["band"].cast<std::optional<double>>(), given["increasing"].cast<std::optional<bool>>()};
  require(settings.band.value_or(1) >= 1, "band must be at least 1.");
  return Batch(arguments, segments, length(scores))
      .run<Calibration>([&](auto& solver, IndexSpan rows, Watch watch, Record& record) {
        const auto& result = solver.fit(scores, outcome, weights, rows, settings, watch);
        const double scale[] = {double(result.scale.is_probability), result.scale.first,
                                result.scale.second};
        record.add("scale", Values(scale));
        record.add_curve(result.log_odds);
        record.add("band", result.band);
      });
}

py::tuple segment_effects(py::handle log_odds, py::handle y, py::handle sample_weight,
                          py::handle segment_of, Index segments) {
  Arguments arguments;
  const Values pooled = arguments.vector<double>(log_odds);
  const IndexSpan outcome = arguments.indices(y, 0, 2, length(pooled));
  const Weights weights{arguments.optional_values(sample_weight, length(pooled))};
  require(segments > 0 && segments <= length(pooled), "Every segment needs a row.");
  const IndexSpan codes = arguments.indices(segment_of, 0, segments, length(pooled));
  Session session;
  SegmentEffects effects;
  session.run_or_raise([&] {
    effects = fit_segment_effects(pooled, outcome, weights, codes, segments, session.watch());
  });
  return py::make_tuple(to_array(effects.offset), to_array(effects.slope));
}

}  // namespace

void bind_single_index(py::module_& module) {
  module.def("fit_bregmantron", fit_bregmantron);
  module.def("fit_slisotron", fit_slisotron);
  module.def("fit_learned_link", fit_learned_link);
  module.def("fit_calibration", fit_calibration);
  module.def("segment_effects", segment_effects);
}

}  // namespace bregman::bindings
