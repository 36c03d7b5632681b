#include "bregman/data/design.hpp"

#include <cmath>
#include <string>

namespace bregman {
namespace {

using Column = Eigen::Map<Eigen::ArrayXd>;
using ColumnWeights = Eigen::Map<const Eigen::ArrayXd>;

[[noreturn]] void refuse_column(Index feature, const char* fault) {
  throw InputError("Input X " + std::string(fault) + " in column " + std::to_string(feature) + ".");
}

void fill_missing(const Features& features, Index feature, Column& x, const ColumnWeights& weight,
                  double absent) {
  if (x.isInf().any()) refuse_column(feature, "contains infinity");
  if (!features.allow_missing && x.isNaN().any()) refuse_column(feature, "contains NaN");
  const double seen = absent + x.isNaN().select(0.0, weight).sum();
  const double mean = seen > 0 ? x.isNaN().select(0.0, weight * x).sum() / seen : 0;
  x = x.isNaN().select(mean, x);
}

}  // namespace

std::unique_ptr<Design> Design::for_input(const Features& features) {
  return std::holds_alternative<SparseInput>(features.matrix) ? make_sparse_design()
                                                              : make_dense_design();
}

double Design::standardize(const Features& features, Index feature, std::span<double> values,
                           const double* weights, double absent) {
  Column x(values.data(), length(values));
  const ColumnWeights weight(weights, x.size());
  const double total = weight.sum() + absent;
  double mean = (weight * x).sum() / total;
  if (!std::isfinite(mean)) {
    fill_missing(features, feature, x, weight, absent);
    mean = (weight * x).sum() / total;
  }
  // A second pass removes the mean's rounding error, which matters under a large offset.
  mean += ((weight * (x - mean)).sum() - absent * mean) / total;
  const double spread =
      std::sqrt(((weight * (x - mean).square()).sum() + absent * mean * mean) / total);
  if (!(spread < 1e150)) refuse_column(feature, "has values too large (beyond 1e150)");

  // A spread within rounding of the mean carries no information.
  const bool constant = spread <= 1e-15 * std::abs(mean) || spread < 1e-150;
  const double factor = constant ? 0 : features.scaled[feature] ? 1 / spread : 1;
  center_[feature] = mean;
  inverse_scale_[feature] = factor;
  if (absent > 0) {
    x *= factor;
    return mean * factor;
  }
  x = (x - mean) * factor;
  return 0;
}

void Design::copy_column(Index column, Eigen::Ref<Vector> out) const {
  const Stored entries = stored(column);
  out.setConstant(-entries.offset);
  for (Index e = 0; e < length(entries.values); ++e) {
    out[entries.rows.empty() ? e : entries.rows[e]] += entries.values[e];
  }
}

Indices Design::varying_columns() const {
  Indices columns = first_indices(features() + 1);
  std::erase_if(columns, [&](Index column) { return column > 0 && is_constant(column); });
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
