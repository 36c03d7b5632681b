#include "bindings/batch.hpp"
#include "bregman/calibration/curve_fit.hpp"
#include "bregman/calibration/matrix_scaling.hpp"
#include "bregman/calibration/segment_effects.hpp"

namespace bregman::bindings {
namespace {

using RowMajor = py::array_t<double, py::array::c_style | py::array::forcecast>;

ScoreKind score_kind(const py::dict& given) {
  return choice<ScoreKind>(given["scores"], {"auto", "probability", "margin"});
}

ClassScores class_scores(const RowMajor& matrix) {
  require(matrix.ndim() == 2 && matrix.shape(1) > 1, "Scores need a column for each class.");
  return {{matrix.data(), static_cast<std::size_t>(matrix.size())}, matrix.shape(1)};
}

py::tuple fit_calibration(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const Values scores = arguments.vector<double>(task.attr("X"));
  const IndexSpan outcome = arguments.indices(task.attr("y"), -1, 2, length(scores));
  const Weights weights{arguments.optional_values(task.attr("sample_weight"), length(scores))};
  const CurveSettings settings{score_kind(given), given["band"].cast<std::optional<double>>(),
                               given["increasing"].cast<std::optional<bool>>()};
  require(settings.band.value_or(1) >= 1, "band must be at least 1.");
  return Batch(arguments, segments, length(scores))
      .run<CurveCalibration>([&](auto& solver, IndexSpan rows, Watch watch, Record& record) {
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

py::tuple fit_class_map(py::handle task, py::handle segments, const py::dict& given) {
  Arguments arguments;
  const RowMajor matrix(py::object(task.attr("X")));
  const ClassScores scores = class_scores(matrix);
  const IndexSpan labels = arguments.indices(task.attr("y"), -1, scores.classes, scores.rows());
  const Weights weights{arguments.optional_values(task.attr("sample_weight"), scores.rows())};
  const ScoreKind kind = score_kind(given);
  return Batch(arguments, segments, scores.rows())
      .run<MatrixScaling>([&](auto& solver, IndexSpan rows, Watch watch, Record& record) {
        const ClassMap& map = solver.fit(scores, labels, weights, rows, kind, watch);
        const auto [is_probability, limit, bend, slope] = map.scale;
        const double scale[] = {double(is_probability), limit, bend, slope};
        record.add("scale", Values(scale));
        record.add("sources", IndexSpan(map.sources));
        record.add("weights", map.weights);
      });
}

// The fields are those of one model's record.
py::array_t<double> apply_class_map(py::handle scale, py::handle sources, py::handle weights,
                                    const RowMajor& matrix) {
  Arguments arguments;
  const ClassScores scores = class_scores(matrix);
  const Values numbers = arguments.vector<double>(scale, 4);
  const IndexSpan chosen = arguments.indices(sources, 0, scores.classes);
  require(length(chosen) % scores.classes == 0, "Every class needs as many sources.");
  const Index each = 1 + 2 * length(chosen) / scores.classes;
  const Values flat = arguments.vector<double>(weights, each * scores.classes);
  const ClassMap map{{numbers[0] != 0, numbers[1], numbers[2], numbers[3]},
                     {chosen.begin(), chosen.end()},
                     Matrix::Map(flat.data(), each, scores.classes)};
  py::array_t<double> result({scores.rows(), scores.classes});
  double* out = result.mutable_data();
  Session session;
  session.run_or_raise([&] { map.apply(scores, out, session.watch()); });
  return result;
}

}  // namespace

void bind_calibration(py::module_& module) {
  module.def("fit_calibration", fit_calibration);
  module.def("segment_effects", segment_effects);
  module.def("fit_class_map", fit_class_map);
  module.def("apply_class_map", apply_class_map);
}

}  // namespace bregman::bindings
