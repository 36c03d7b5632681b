#include "bregman/single_index/step_rules.hpp"

namespace bregman {

// Lanczos's method, which needs a third of the passes over X that power iteration would.
double largest_eigenvalue(const Design& design, IndexSpan columns, const Vector& share,
                          const Watch& watch) {
  constexpr Index kPasses = 7;
  constexpr int kSquarings = 12;       // of the small matrix, whose norm then gives its eigenvalue
  constexpr double kExhausted = 1e-9;  // a remainder this small means an invariant subspace
  Matrix basis = Matrix::Zero(length(columns), kPasses), small = Matrix::Zero(kPasses, kPasses);
  // A start that no table's columns are likely to be orthogonal to.
  Matrix next = Vector::LinSpaced(length(columns), 1, length(columns)).array().sin() + 0.3, image;
  for (Index k = 0; k < kPasses; ++k) {
    watch.check();
    basis.col(k) = next.normalized();
    design.multiply(columns, basis.col(k), image, watch);
    design.correlate(columns, image.cwiseProduct(share), next, watch);
    for (Index j = 0; j <= k; ++j) {
      small(j, k) = basis.col(j).dot(next.col(0));
      small(k, j) = small(j, k);
      next -= small(j, k) * basis.col(j);
    }
    if (!(next.norm() > kExhausted * small.norm())) break;
  }
  Matrix power = small;
  for (int i = 0; i < kSquarings; ++i)
    power = power.lazyProduct(power / power.squaredNorm()).eval();
  // The intercept's column gives the eigenvalue 1.
  return std::max(1.0, power.cwiseProduct(small).sum() / power.trace());
}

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

double secant_rate(const Matrix& last_gradient, const Matrix& gradient, double last_rate,
                   double safe_rate) {
  // Longer steps gained little on a dozen tables, and fitted the nearly separable ones too closely.
  constexpr double kLongest = 30;
  const auto change = last_gradient - gradient;
  const double rate = last_rate * last_gradient.cwiseProduct(change).sum() / change.squaredNorm();
  return rate > 0 ? std::clamp(rate, safe_rate, kLongest * safe_rate) : kLongest * safe_rate;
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
