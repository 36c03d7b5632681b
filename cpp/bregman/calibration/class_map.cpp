#include "bregman/calibration/class_map.hpp"

#include "bregman/calibration/score_scale.hpp"

namespace bregman {
namespace {

template <class Function>
void map_columns(ClassTile tile, Function function) {
  for (auto column : tile.colwise()) {
    map_packs(Values(column.data(), column.size()), column.data(), function);
  }
}

Vector row_maxima(const ClassTile& tile) {
  Vector top = tile.col(0);
  for (const auto column : tile.colwise()) top = top.cwiseMax(column);
  return top;
}

}  // namespace

void GapScale::read_gaps(const ClassScores& scores, IndexSpan rows, ClassTile gaps) const {
  // A few rows at a time, so that each cache line is filled as soon as it is touched.
  for (Index first = 0; first < gaps.rows(); first += Pack::kSize) {
    const double* from[Pack::kSize];
    for (Index i = 0; i < Pack::kSize; ++i) {
      from[i] = scores.row(rows[std::min(first + i, length(rows) - 1)]);
    }
    for (Index c = 0; c < scores.classes; ++c) {
      for (Index i = 0; i < Pack::kSize; ++i) gaps(first + i, c) = from[i][c];
    }
  }
  if (is_probability) map_columns(gaps, [&](Pack p) { return log(max(p, limit)); });
  const Vector top = row_maxima(gaps);
  const double widest = is_probability ? kInfinity : limit;
  for (auto column : gaps.colwise()) column = (top - column).cwiseMin(widest);
}

void GapScale::compress(ClassTile gaps) const {
  map_columns(gaps, [this, inverse = 1 / bend](Pack gap) { return asinh(gap * inverse) * bend; });
}

void GapScale::expand(ClassTile features) const {
  const Index classes = features.cols() / 2;
  auto levels = features.leftCols(classes), roots = features.middleCols(classes, classes);
  Vector mean = Vector::Zero(features.rows()), total = mean;
  for (Index c = 0; c < classes; ++c) {
    map_packs(Values(&levels(0, c), levels.rows()), &roots(0, c),
              [&](Pack gap) { return decay(gap * (-slope / 2)); });
    mean += levels.col(c) / double(classes);
    total += roots.col(c).cwiseAbs2();
  }
  const Vector factor = total.array().rsqrt();
  for (Index c = 0; c < classes; ++c) {
    levels.col(c) = slope * (mean - levels.col(c));
    roots.col(c).array() *= factor.array();
  }
}

SourceColumns::SourceColumns(IndexSpan sources, Index classes) {
  const Index each = length(sources) / classes;
  count_ = 1 + 2 * each;
  for (Index c = 0; c < classes; ++c) {
    columns_.push_back(2 * classes);
    for (const Index first : {Index{0}, classes}) {
      for (const Index source : sources.subspan(c * each, each)) columns_.push_back(first + source);
    }
  }
}

void SourceColumns::log_weights(const ClassTile& features, const Matrix& weights,
                                ClassTile out) const {
  Matrix on_sources, correction;
  for (Index c = 0; c < out.cols(); ++c) {
    ColumnBlock x = of(c, features);
    ++x.chosen;  // past the column of ones, which predictions lack
    --x.count;
    on_sources = weights.col(c).tail(x.count);
    multiply_columns(x, features.rows(), on_sources, correction, {});
    out.col(c) = (features.col(c) + correction).array() + weights(0, c);
  }
}

void ClassMap::apply(const ClassScores& scores, double* out, const Watch& watch) const {
  const Indices all = first_indices(scores.rows());
  const IndexSpan rows = all;
  const Index classes = scores.classes, height = std::min(kTileRows, padded(length(rows)));
  const SourceColumns columns(sources, classes);
  Matrix features(height, 2 * classes), log_weights(height, classes);
  for (Index first = 0; first < length(rows); first += height) {
    watch.check();
    const IndexSpan part = rows.subspan(first, std::min(height, length(rows) - first));
    scale.read_gaps(scores, part, features.leftCols(classes));
    scale.compress(features.leftCols(classes));
    scale.expand(features);
    columns.log_weights(features, weights, log_weights);
    Matrix::Map(out + first * classes, classes, length(part)) =
        log_weights.topRows(length(part)).transpose();
  }
}

void normalize_rows(ClassTile log_weights, double* log_totals) {
  const Vector top = row_maxima(log_weights);
  Vector total = Vector::Zero(top.size());
  for (auto column : log_weights.colwise()) {
    for (Index i = 0; i < top.size(); i += Pack::kSize) {
      decay(Pack::load(&column[i]) - Pack::load(&top[i])).store(&column[i]);
    }
    total += column;
  }
  Vector::Map(log_totals, top.size()) = top.array() + total.array().log();
  total = total.cwiseInverse();
  for (auto column : log_weights.colwise()) column.array() *= total.array();
}

}  // namespace bregman
