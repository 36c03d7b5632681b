#include "bregman/penalty/penalty.hpp"

#include <algorithm>

namespace bregman {

Penalty::Penalty(double C, IndexSpan signs) : C_(C) {
  if (std::ranges::any_of(signs, [](Index sign) { return sign != 0; })) signs_ = signs;
}

Penalty Penalty::with_C(double C) const {
  Penalty other = *this;
  other.C_ = C;
  return other;
}

double Penalty::slope(const Matrix& weights, const Matrix& step) const {
  const Index features = weights.rows() - 1;
  return weights.bottomRows(features).cwiseProduct(step.bottomRows(features)).sum() / C_;
}

void Penalty::add_gradient(const Matrix& weights, Matrix& gradient) const {
  const Index features = weights.rows() - 1;
  gradient.bottomRows(features) += ridge() * weights.bottomRows(features);
}

bool Penalty::project(IndexSpan columns, Matrix& weights) const {
  bool changed = false;
  for (Index j = 1; has_signs() && j < length(columns); ++j) {
    if (sign(columns[j]) * weights(j, 0) >= 0) continue;
    weights(j, 0) = 0;
    changed = true;
  }
  return changed;
}

double Penalty::longest_step(IndexSpan columns, const Matrix& weights, const Matrix& step) const {
  double longest = kInfinity;
  for (Index j = 1; has_signs() && j < length(columns); ++j) {
    if (sign(columns[j]) * step(j, 0) < 0) longest = std::min(longest, -weights(j, 0) / step(j, 0));
  }
  return longest;
}

void Penalty::price(IndexSpan columns, const Matrix& correlation, Vector& prices,
                    Values doubt) const {
  // First each column's pull: how fast the loss falls in the best direction that is allowed.
  if (correlation.cols() == 1) {
    prices = correlation.cwiseAbs();
  } else {
    prices = correlation.rowwise().norm();
  }
  for (Index j = 1; has_signs() && j < length(columns); ++j) {
    if (sign(columns[j]) * correlation(j, 0) > 0) prices[j] = -prices[j];
  }
  if (!doubt.empty()) prices += Eigen::Map<const Vector>(doubt.data(), length(doubt));
  prices = (prices.array() <= 0).select(0.0, C_ / 2 * prices.array().square());
  prices[0] = 0;
}

}  // namespace bregman
