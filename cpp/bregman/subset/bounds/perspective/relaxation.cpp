#include "bregman/subset/bounds/perspective/relaxation.hpp"

namespace bregman {

void Relaxation::assign(const SubsetProblem& subset_problem, const Node& node, Goal node_goal) {
  problem = &subset_problem;
  goal = node_goal;
  free = node.free;
  problem->list_columns(node.fixed, columns);
  fixed_columns = length(columns);
  problem->append_columns(free, columns);
  places = std::min(node.places(*problem), length(free));
  bound = 0;
  cut.constant = 0;
  cut.prices.setZero(length(free));
  multiplier_ = 1;
  fixed_charge_ = problem->charge(node.fixed);
}

// The best shares are clip(multiplier * |v_j| - offset, 0, 1), summing to the places. Their sum is
// piecewise linear in the multiplier, so safeguarded Newton steps find it without sorting.
void Relaxation::find_shares(const Matrix& v, double offset) {
  constexpr int kMostSteps = 200;  // enough for bisection alone
  constexpr double kZero = 1e-100, kTolerance = 1e-9, kGrowth = 4;
  by_column_ = v.rowwise().squaredNorm();
  problem->sum_by_group(free, by_column_, fixed_columns, norms_);
  norms_ = norms_.cwiseSqrt();
  shares_ = (norms_.array() > kZero).cast<double>();
  if (shares_.sum() <= double(places)) return;
  double low = 0, high = kInfinity;
  for (int step = 0; step < kMostSteps; ++step) {
    shares_ = (multiplier_ * norms_.array() - offset).max(0.0).min(1.0);
    const double excess = shares_.sum() - double(places);
    if (std::abs(excess) <= kTolerance) return;
    (excess > 0 ? high : low) = multiplier_;
    double slope = 0;
    for (Index j = 0; j < norms_.size(); ++j) {
      slope += norms_[j] * (int(shares_[j] > 0) & int(shares_[j] < 1));
    }
    multiplier_ -= excess / slope;
    if (multiplier_ > low && multiplier_ < high) continue;
    const double first_half_share = (offset + 0.5) / norms_.maxCoeff();
    multiplier_ = high < kInfinity ? (low + high) / 2 : std::max(kGrowth * low, first_half_share);
  }
}

double Relaxation::penalty(const Matrix& weights) {
  constexpr double kLeastShare = 1e-200;  // a weight of zero has no share
  find_shares(weights, 0);
  const double on_fixed = by_column_.segment(1, fixed_columns - 1).sum();
  const double on_free = (norms_.array().square() / shares_.array().max(kLeastShare)).sum();
  return fixed_charge_ + (on_fixed + on_free) * problem->linear.penalty.ridge() / 2;
}

double Relaxation::shrink(Matrix& v, double step) {
  const Penalty& ridge = problem->linear.penalty;
  const double offset = step * ridge.ridge();
  ridge.project(columns, v);
  find_shares(v, offset);
  const double on_fixed = by_column_.segment(1, fixed_columns - 1).sum() / std::pow(1 + offset, 2);
  const double on_free =
      (shares_.array() * (norms_.array() / (shares_.array() + offset)).square()).sum();

  Vector& factors = by_column_;
  factors[0] = 1;
  factors.segment(1, fixed_columns - 1).setConstant(1 / (1 + offset));
  for (Index g = 0, row = fixed_columns; g < length(free); ++g) {
    const double factor = shares_[g] / (shares_[g] + offset);
    for (Index left = length(problem->columns_of[free[g]]); left > 0; --left) {
      factors[row++] = factor;
    }
  }
  v.array().colwise() *= factors.array();
  return fixed_charge_ + (on_fixed + on_free) * ridge.ridge() / 2;
}

const Cut& Relaxation::predict(double constant, const Matrix& correlation) {
  problem->linear.penalty.price(columns, correlation, by_column_);
  predicted_.assign(*problem, free, constant + fixed_charge_, by_column_, fixed_columns);
  return predicted_;
}

void Relaxation::record(const DualBound& dual) {
  predicted_.assign(*problem, free, dual.constant() + fixed_charge_, dual.prices(), fixed_columns);
  const double value = predicted_.bound(places);
  if (!(value > bound)) return;
  bound = value;
  std::swap(cut, predicted_);
}

bool Relaxation::is_decided(double primal, double dual) const {
  if (goal.accuracy > 0 && primal < goal.cutoff) return primal - dual <= goal.accuracy * primal;
  return primal < goal.cutoff || primal - dual <= kSolved * primal;
}

bool Relaxation::is_worth_certifying(const Cut& predicted) const {
  if (goal.accuracy > 0) return true;
  const Vector& ranked = predicted.largest(places + 1);
  const double slack = goal.cutoff - predicted.constant + ranked.head(places).sum();
  const double if_present = ranked[places - 1] - predicted.prices.minCoeff();
  return slack <= std::max(if_present, ranked[0] - ranked[places]);
}

}  // namespace bregman
