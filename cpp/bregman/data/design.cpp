#include "bregman/data/design.hpp"

#include <cmath>

#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// A cell this many spreads away leaves the other cells' share of any sum only four digits.
constexpr double kFarthestCell = 1e12;
constexpr double kLargestValue = 1e150;  // squares must not overflow

double precision_of(const Features& features, Index feature) {
  if (!features.epsilons.empty()) return features.epsilons[feature];
  const bool single = std::holds_alternative<DenseInput<float>>(features.matrix);
  return single ? std::numeric_limits<float>::epsilon() : kEpsilon;
}

// Replaces each NaN by the centre of the other cells.
void fill_missing(const Features& features, Index feature, std::span<double> values,
                  const double* weights, double absent) {
  Eigen::Map<Eigen::ArrayXd> x(values.data(), length(values));
  if (x.isInf().any()) throw ColumnError(feature, "contains infinity");
  if (!features.allow_missing && x.isNaN().any()) throw ColumnError(feature, "contains NaN");
  std::vector<double> seen, seen_weights;
  seen.reserve(values.size());
  seen_weights.reserve(values.size());
  for (Index i = 0; i < x.size(); ++i) {
    if (std::isnan(x[i]) || weights[i] == 0) continue;
    seen.push_back(x[i]);
    seen_weights.push_back(weights[i]);
  }
  const WeightedColumn others{seen, seen_weights.data(), absent};
  const double center =
      seen.empty() ? 0 : measure_column(others, precision_of(features, feature)).center;
  x = x.isNaN().select(center, x);
}

}  // namespace

std::unique_ptr<Design> Design::for_input(const Features& features) {
  return std::holds_alternative<SparseInput>(features.matrix) ? make_sparse_design()
                                                              : make_dense_design();
}

void Design::resize(const Sample& sample, Index features) {
  rows_ = sample.size();
  if (features != this->features() || magnitude_.size() == 0) {
    center_.setZero(features);
    inverse_scale_.setZero(features);
    magnitude_.setZero(features + 1);
    blur_.setZero(features + 1);
    has_remote_cells_.assign(features + 1, false);
    seen_.clear();
  }
  for (const Index j : seen_) center_[j] = inverse_scale_[j] = magnitude_[j + 1] = 0;
  seen_.clear();
  magnitude_[0] = std::sqrt(sample.total);
}

void Design::describe(Index feature, double center, double inverse_scale, double magnitude) {
  if (seen_.empty() || seen_.back() != feature) seen_.push_back(feature);
  center_[feature] = center;
  inverse_scale_[feature] = inverse_scale;
  magnitude_[feature + 1] = magnitude;
}

ColumnScale Design::standardize(const Features& features, Index feature, std::span<double> values,
                                const double* weights, double absent) {
  const WeightedColumn column{values, weights, absent};
  const double precision = precision_of(features, feature);
  ColumnScale scale = measure_column(column, precision);
  if (!std::isfinite(scale.center)) {
    fill_missing(features, feature, values, weights, absent);
    scale = measure_column(column, precision);
  }
  if (!(scale.reach < kLargestValue)) {
    throw ColumnError(feature, "has values too large (beyond 1e150)");
  }
  if (scale.has_remote_cells && scale.reach > kFarthestCell * scale.spread) {
    throw ColumnError(
        feature, "has a value over 1e12 standard deviations from the others",
        " Rounding would erase them. If it is a code, replace it by a missing value.");
  }
  const double factor = scale.spread == 0 ? 0 : features.scaled[feature] ? 1 / scale.spread : 1;
  describe(feature, scale.center, factor, factor * scale.norm);
  has_remote_cells_[feature + 1] = scale.has_remote_cells;
  blur_[feature + 1] = precision * factor * (scale.norm + std::abs(scale.center) * magnitude_[0]);
  return scale;
}

void Design::copy_column(Index column, Eigen::Ref<Vector> out) const {
  Matrix scratch;
  out = Eigen::Map<const Vector>(read_rows({&column, 1}, 0, rows_, scratch)[0], rows_);
}

// Blocks of rows stay in cache while each panel of the root meets the columns above its diagonal.
void Design::quadratic_forms(IndexSpan columns, const Matrix& root, Vector& out,
                             const Watch& watch) const {
  constexpr Index kRows = 512, kPanel = 10;
  out.setZero(rows_);
  Matrix scratch, image;
  std::vector<Matrix> panels;
  for (Index first = 0; first < length(columns); first += kPanel) {
    const Index end = std::min(length(columns), first + kPanel);
    panels.push_back(root.block(0, first, end, end - first));
  }
  for (Index start = 0; start < rows_; start += kRows) {
    watch.check();
    const Index count = std::min(kRows, rows_ - start);
    ColumnBlock block = read_rows(columns, start, count, scratch);
    for (const Matrix& panel : panels) {
      block.count = panel.rows();
      multiply_columns(block, count, panel, image, watch);
      for (const auto column : image.colwise()) out.segment(start, count) += column.cwiseAbs2();
    }
  }
}

double Design::products_cost(IndexSpan columns) const {
  constexpr double kPreparing = 4;  // passes spent on scaling the columns by d
  return (length(columns) / 2.0 + kPreparing) * (cost(columns) + rows_);
}

Indices Design::varying_columns() const {
  Indices columns{0};
  for (const Index feature : seen_) {
    if (!is_constant(feature + 1)) columns.push_back(feature + 1);
  }
  return columns;
}

Coefficients Design::in_caller_units(IndexSpan columns, const Matrix& w) const {
  Coefficients model{Matrix::Zero(features(), w.cols()), w.row(0).transpose()};
  for (Index j = 1; j < length(columns); ++j) {
    const Index feature = columns[j] - 1;
    model.weights.row(feature) = w.row(j) * inverse_scale_[feature];
    model.intercept -= center_[feature] * model.weights.row(feature).transpose();
  }
  require(model.intercept.allFinite(),
          "The fit overflowed: X, C or the weights are too large. Rescale them.");
  return model;
}

}  // namespace bregman
