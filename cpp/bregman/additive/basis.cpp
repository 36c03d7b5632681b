#include "bregman/additive/basis.hpp"

namespace bregman {
namespace {

// A ridge of 1 / C is a prior under which a column's weight has the variance C. These scales set
// the variances' proportions, and were chosen by held-out loss over public tables.
constexpr double kWanderVariance = 0.5;  // of a curve's whole rise, apart from its trend
constexpr double kTrendScale = 1.5;
constexpr double kLevelScale = 0.3;
constexpr double kSpecialScale = 0.5;  // codes and missing cells often mark another population

// Half of a curve's freedom follows the rows, and half the variable's own units.
Vector ramp_shares(const Bins& bins, Index ramps) {
  Vector share = Vector::Constant(ramps, 1.0 / ramps);
  if (bins.form != Form::kCurve) return share;
  const double range = bins.edges.back() - bins.edges.front();
  for (Index j = 0; j < ramps; ++j) {
    share[j] = (share[j] + (bins.edges[j + 1] - bins.edges[j]) / range) / 2;
  }
  return share;
}

void append(Vector& values, double value) {
  values.conservativeResize(values.size() + 1);
  values[values.size() - 1] = value;
}

}  // namespace

Basis::Basis() : indicator_of_{0}, mean_(Vector::Zero(1)), scale_(Vector::Ones(1)) {}

Basis::Basis(const Bins& bins, const Vector& mass, bool with_trend, IndexSpan group_of)
    : indicator_of_(bins.slots(), kNone) {
  const Index used = (mass.head(bins.ordinary()).array() > 0).count();
  if (bins.form != Form::kLevels && used > 1) add_ramps(bins, mass, with_trend);
  if ((mass.array() > 0).count() > 1) add_indicators(bins, mass, group_of);
}

void Basis::add_ramps(const Bins& bins, const Vector& mass, bool with_trend) {
  ramps_ = bins.ordinary() - 1;
  const Vector share = ramp_shares(bins, ramps_);
  const double total = mass.head(ramps_ + 1).sum();
  scale_ = (kWanderVariance * share).cwiseSqrt();
  mean_.resize(ramps_);
  double above = 0;
  for (Index j = ramps_ - 1; j >= 0; --j) {
    above += mass[j + 1];
    mean_[j] = above / total;
  }
  if (!with_trend || ramps_ < 2) return;
  share_ = share;
  append(mean_, share.dot(mean_));
  append(scale_, kTrendScale);
}

void Basis::add_indicators(const Bins& bins, const Vector& mass, IndexSpan group_of) {
  const bool of_levels = bins.form == Form::kLevels;
  const double total = mass.sum();
  Indices column_of(slots(), kNone);  // for each group
  for (Index slot = of_levels ? 0 : bins.ordinary(); slot < slots(); ++slot) {
    if (mass[slot] == 0) continue;
    Index& column = column_of[group_of.empty() ? slot : group_of[slot]];
    if (column == kNone) {
      column = width();
      append(mean_, 0);
      append(scale_, of_levels ? kLevelScale : kSpecialScale);
    }
    indicator_of_[slot] = column;
    mean_[column] += mass[slot] / total;
  }
  if (of_levels && width() == 1) {  // one group of all the levels is a constant
    indicator_of_.assign(slots(), kNone);
    mean_ = scale_ = Vector();
  }
}

Matrix Basis::expand(const Matrix& weights) const {
  const Index indicators = width() - ordered();
  Matrix values(slots(), weights.cols());
  Vector scaled;
  for (Index c = 0; c < weights.cols(); ++c) {
    scaled = weights.col(c).cwiseProduct(scale_);
    if (has_trend()) scaled.head(ramps_) += scaled[ramps_] * share_;
    values.col(c).setConstant(-mean_.tail(indicators).dot(scaled.tail(indicators)));
    values(0, c) -= mean_.head(ramps_).dot(scaled.head(ramps_));
    for (Index j = 0; j < ramps_; ++j) values(j + 1, c) = values(j, c) + scaled[j];
    for (Index slot = 0; slot < slots(); ++slot) {
      if (indicator_of_[slot] != kNone) values(slot, c) += scaled[indicator_of_[slot]];
    }
  }
  return values;
}

Matrix Basis::reduce(const Matrix& by_slot) const {
  const Index indicators = width() - ordered();
  Matrix sums(width(), by_slot.cols());
  for (Index c = 0; c < by_slot.cols(); ++c) {
    const auto given = by_slot.col(c);
    auto sum = sums.col(c);
    double above = 0;
    for (Index j = ramps_ - 1; j >= 0; --j) {
      above += given[j + 1];
      sum[j] = above;
    }
    sum.head(ramps_) -= (above + given[0]) * mean_.head(ramps_);
    if (has_trend()) sum[ramps_] = share_.dot(sum.head(ramps_));
    sum.tail(indicators) = -given.sum() * mean_.tail(indicators);
    for (Index slot = 0; slot < slots(); ++slot) {
      if (indicator_of_[slot] != kNone) sum[indicator_of_[slot]] += given[slot];
    }
    sum.array() *= scale_.array();
  }
  return sums;
}

Vector Basis::column(Index j) const { return expand(Vector::Unit(width(), j)); }

Matrix Basis::priors() const {
  Matrix table = Matrix::Zero(slots(), 3);
  for (Index slot = 0; slot < slots(); ++slot) {
    const bool ends_ramp = slot > 0 && slot <= ramps_;
    const Index own = ends_ramp ? slot - 1 : indicator_of_[slot];
    table(slot, 0) = double(own);
    if (own != kNone) table(slot, 1) = scale_[own];
    if (ends_ramp && has_trend()) table(slot, 2) = scale_[ramps_] * share_[own];
  }
  return table;
}

// A column is a value v from 0 to 1 less its mean m, and the mean of (v + m)^2 is at most this.
double Basis::magnitude(Index j) const {
  return scale_[j] * std::sqrt(mean_[j] + 3 * mean_[j] * mean_[j]);
}

}  // namespace bregman
