#include "bregman/subset/node.hpp"

namespace bregman {

void Relaxation::assign(const SubsetProblem& subset_problem, const Node& node, Goal node_goal) {
  problem = &subset_problem, goal = node_goal, free = node.free;
  problem->list_columns(node.fixed, columns);
  fixed_columns = length(columns);
  problem->append_columns(free, columns);
  budget = problem->budget - length(node.fixed);
  bound = cut.constant = 0;
  cut.prices.setZero(length(free));
  multiplier_ = 1;
}

// The best shares are clip(multiplier * |v_j| - offset, 0, 1), summing to the budget. Their sum is
// piecewise linear in the multiplier, so safeguarded Newton steps find it without sorting.
void Relaxation::find_shares(const Matrix& v, double offset) {
  by_column_ = v.rowwise().squaredNorm();
  problem->sum_by_group(free, by_column_, fixed_columns, norms_);
  norms_ = norms_.cwiseSqrt();
  shares_ = (norms_.array() > 1e-100).cast<double>();
  if (shares_.sum() <= budget) return;
  double low = 0, high = kInfinity;
  for (int step = 0; step < 200; ++step) {
    shares_ = (multiplier_ * norms_.array() - offset).max(0.0).min(1.0);
    const double excess = shares_.sum() - budget;
    if (std::abs(excess) <= 1e-9) return;
    (excess > 0 ? high : low) = multiplier_;
    double slope = 0;
    for (Index j = 0; j < norms_.size(); ++j)
      slope += norms_[j] * ((shares_[j] > 0) & (shares_[j] < 1));
    multiplier_ -= excess / slope;
    if (!(multiplier_ > low && multiplier_ < high)) {
      multiplier_ = high < kInfinity ? (low + high) / 2
                                     : std::max(4 * low, (offset + 0.5) / norms_.maxCoeff());
    }
  }
}

double Relaxation::penalty(const Matrix& weights) {
  find_shares(weights, 0);
  const double on_free = (norms_.array().square() / shares_.array().max(1e-200)).sum();
  return (by_column_.segment(1, fixed_columns - 1).sum() + on_free) /
         (2 * problem->linear.penalty.C());
}

double Relaxation::shrink(Matrix& v, double step) {
  const double offset = step / problem->linear.penalty.C();
  find_shares(v, offset);
  const double total =
      by_column_.segment(1, fixed_columns - 1).sum() / std::pow(1 + offset, 2) +
      (shares_.array() * (norms_.array() / (shares_.array() + offset)).square()).sum();
  shares_.array() /= shares_.array() + offset;
  by_column_[0] = 1;
  by_column_.segment(1, fixed_columns - 1).setConstant(1 / (1 + offset));
  for (Index g = 0, row = fixed_columns; g < length(free); ++g) {
    for (Index left = length(problem->columns_of[free[g]]); left > 0; --left) {
      by_column_[row++] = shares_[g];
    }
  }
  v.array().colwise() *= by_column_.array();
  return total / (2 * problem->linear.penalty.C());
}

const Cut& Relaxation::predict(double constant, const Matrix& correlation) {
  problem->linear.penalty.price(columns, correlation, by_column_);
  predicted_.assign(*problem, free, constant, by_column_, fixed_columns);
  return predicted_;
}

void Relaxation::record(const DualBound& dual) {
  predicted_.assign(*problem, free, dual.constant(), dual.prices(), fixed_columns);
  const double value = predicted_.bound(budget);
  if (value > bound) bound = value, std::swap(cut, predicted_);
}

bool Relaxation::is_decided(double primal, double dual) const {
  if (goal.accuracy > 0 && primal < goal.cutoff) return primal - dual <= goal.accuracy * primal;
  return primal < goal.cutoff || primal - dual <= 1e-7 * primal;
}

bool Relaxation::is_worth_certifying(const Cut& predicted) const {
  if (goal.accuracy > 0) return true;
  const Vector& ranked = predicted.largest(budget + 1);
  const double slack = goal.cutoff - predicted.constant + ranked.head(budget).sum();
  return slack <= std::max(ranked[budget - 1], ranked[0] - ranked[budget]);
}

}  // namespace bregman
