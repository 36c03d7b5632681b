// The parts of prediction in which each row may belong to a different model.
#include "bindings/prediction.hpp"

#include "bregman/calibration/score_scale.hpp"
#include "bregman/loss/probabilities.hpp"

namespace bregman::bindings {
namespace {

py::array_t<double> interpolate(py::handle knots, py::handle values, py::handle offsets,
                                py::handle owner, py::handle points, bool extrapolate) {
  Arguments arguments;
  const Values x = arguments.vector<double>(knots), y = arguments.vector<double>(values, length(x));
  const Index whole[] = {0, length(x)};
  const IndexSpan starts =
      offsets.is_none() ? IndexSpan(whole) : arguments.offsets(offsets, length(x));
  const Values at = arguments.vector<double>(points);
  return for_each_run(arguments, owner, length(starts) - 1, length(at), 1,
                      [&](RowRun run, Index model, double* out) {
                        const Index first = starts[model], count = starts[model + 1] - first;
                        require(count > 0, "A curve needs a knot.");
                        CurveView{x.subspan(first, count), y.subspan(first, count)}.evaluate(
                            at.subspan(run.first, run.count), extrapolate, out);
                      });
}

py::array_t<double> scale_scores(py::handle scales, py::handle owner, py::handle scores) {
  Arguments arguments;
  const Values table = arguments.vector<double>(scales), at = arguments.vector<double>(scores);
  return for_each_run(
      arguments, owner, length(table) / 3, length(at), 1,
      [&](RowRun run, Index model, double* out) {
        ScoreScale{table[3 * model] != 0, table[3 * model + 1], table[3 * model + 2]}.apply(
            at.subspan(run.first, run.count), out);
      });
}

// The scores of `width` consecutive rows of `coef`, starting at the row that `owner` gives.
py::array linear_scores(py::handle X, py::handle coef, py::handle intercept, py::handle owner,
                        Index width) {
  Arguments arguments;
  const Features features = arguments.matrix(X);
  const Values levels = arguments.vector<double>(intercept);
  require(width > 0 && width <= length(levels), "The coefficients do not match X.");
  const Values weights = arguments.vector<double>(coef, length(levels) * features.columns);
  const auto score_rows = [&](const auto& x) {
    const auto score_run = [&](RowRun run, Index first, double* out) {
      for (Index c = first; c < first + width; ++c) {
        multiply_rows(x, run, weights.subspan(c * features.columns, features.columns), levels[c],
                      out++, width);
      }
    };
    return for_each_run(arguments, owner, length(levels) - width + 1, features.rows, width,
                        score_run);
  };
  return std::visit(score_rows, features.matrix).reshape({features.rows, width});
}

// Calls visit(position among `stored`, value) for a row's cells in those rising columns.
template <class Scalar, class Visit>
void for_each_stored(const DenseInput<Scalar>& x, Index row, Values stored, Visit visit) {
  for (Index j = 0; j < length(stored); ++j) {
    visit(j, x.data[row * x.row_stride + Index(stored[j]) * x.column_stride]);
  }
}

template <class Visit>
void for_each_stored(const SparseInput& x, Index row, Values stored, Visit visit) {
  for (Index e = x.row_start[row]; e < x.row_start[row + 1]; ++e) {
    const auto found = std::ranges::lower_bound(stored, x.column[e]);
    if (found != stored.end() && *found == x.column[e]) visit(found - stored.begin(), x.value[e]);
  }
}

// The `width` scores of models that store only some columns. Cells in the others are not read.
py::array compact_scores(py::handle X, const py::tuple& given_columns, const py::tuple& given_coef,
                         const py::tuple& given_intercept, py::handle owner, Index width) {
  Arguments arguments;
  const Features features = arguments.matrix(X);
  const Field columns(arguments, given_columns), coef(arguments, given_coef),
      intercept(arguments, given_intercept);
  require(width > 0 && width <= length(intercept.values) && coef.models() == columns.models() &&
              intercept.models() == columns.models(),
          "The coefficients do not match X.");
  const auto is_column = [&](double j) { return j >= 0 && j < double(features.columns); };
  require(std::ranges::all_of(columns.values, is_column), "An index is out of range.");
  const auto score_rows = [&](const auto& x) {
    const auto score_run = [&](RowRun run, Index model, double* out) {
      const Values stored = columns.of(model), weights = coef.of(model);
      const Values levels = intercept.of(model);
      require(length(levels) == width && length(weights) == width * length(stored),
              "The coefficients do not match X.");
      for (Index row = run.first; row < run.first + run.count; ++row, out += width) {
        std::ranges::copy(levels, out);
        for_each_stored(x, row, stored, [&](Index j, double value) {
          for (Index c = 0; c < width; ++c) out[c] += value * weights[c * length(stored) + j];
        });
      }
    };
    return for_each_run(arguments, owner, columns.models(), features.rows, width, score_run);
  };
  return std::visit(score_rows, features.matrix).reshape({features.rows, width});
}

// The softmax of each row, strictly between 0 and 1. A single column is taken as log-odds.
py::array_t<double> probabilities(
    const py::array_t<double, py::array::c_style | py::array::forcecast>& log_weights) {
  require(log_weights.ndim() == 2 && log_weights.shape(1) > 0, "Scores must be a matrix.");
  Arguments arguments;
  const Values given = arguments.vector<double>(py::array(log_weights).reshape({Index(-1)}));
  const Index rows = log_weights.shape(0), width = log_weights.shape(1);
  py::array_t<double> result({rows, std::max<Index>(width, 2)});
  double* out = result.mutable_data();
  std::optional<py::gil_scoped_release> release;
  if (rows > kMostRowsWithGil) release.emplace();
  softmax_rows(given.data(), rows, width, out);
  release.reset();
  return result;
}

}  // namespace

void bind_prediction(py::module_& module) {
  module.def("probabilities", probabilities);
  module.def("interpolate", interpolate);
  module.def("scale_scores", scale_scores);
  module.def("linear_scores", linear_scores);
  module.def("compact_scores", compact_scores);
}

}  // namespace bregman::bindings
