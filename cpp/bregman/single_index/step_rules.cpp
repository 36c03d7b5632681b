#include "bregman/single_index/step_rules.hpp"

namespace bregman {

double largest_row_norm(const Design& design, IndexSpan columns, const Vector& share,
                        const Watch& watch) {
  Vector column(share.size()), squares = Vector::Zero(share.size());
  for (const Index j : columns) {
    watch.check();
    design.copy_column(j, column);
    squares += column.cwiseAbs2();
  }
  return std::sqrt((share.array() > 0).select(squares, 0.0).maxCoeff());
}

double AutomaticRate::safe(const Matrix& gradient, const Matrix& score_change,
                           const Vector& share) {
  const double along_gradient = share.dot(score_change.col(0).cwiseAbs2()) / gradient.squaredNorm();
  largest_ = std::max(largest_, along_gradient);
  return 1 / largest_;
}

double AutomaticRate::next(const Matrix& gradient, double safe_rate, double mean, double budget) {
  // Longer steps gained little on two dozen tables, and fitted the separable ones too closely.
  constexpr double kLongest = 10;
  constexpr double kLeastVariance = 1e-12;  // keeps the step finite
  const double first = safe_rate / std::max(mean * (1 - mean), kLeastVariance);
  if (last_gradient_.size() == 0) {
    rate_ = first;
  } else {
    const auto fall = last_gradient_ - gradient;
    const double secant = rate_ * last_gradient_.cwiseProduct(fall).sum() / fall.squaredNorm();
    rate_ = std::clamp(secant > 0 ? secant : kInfinity, safe_rate, kLongest * first);
  }
  rate_ = std::max(safe_rate, std::min(rate_, budget - travelled_));
  travelled_ += rate_;
  last_gradient_ = gradient;
  return rate_;
}

double Theorem::longest_rate(double p_star) const {
  return (1 - slack * (2 - slack) * p_star * radius / gradient_norm) /
         (2 * max_slope * radius * radius);
}

bool Theorem::holds(double p_star, double rate) const {
  constexpr double kRounding = 1e-9;
  const double delta = slack / (1 - slack), gamma = 1 - rate / longest_rate(p_star);
  return slack < 1 && gradient_norm >= 2 * radius * std::sqrt(p_star * delta) &&
         gamma >= -kRounding && gamma <= std::sqrt(delta / (2 * (2 + delta))) + kRounding;
}

}  // namespace bregman
