#include "bregman/subset/bounds/perspective/gradient_relaxation.hpp"

namespace bregman {

// Most free groups are at zero, so only the others are multiplied.
void GradientRelaxation::score(const Relaxation& relaxation, Point& point) {
  active_rows_.clear();
  active_columns_.clear();
  for (Index j = 0; j < point.weights.rows(); ++j) {
    if (j > 0 && point.weights(j, 0) == 0 && point.weights.row(j).isZero(0)) continue;
    active_rows_.push_back(j);
    active_columns_.push_back(relaxation.columns[j]);
  }
  active_weights_ = point.weights(active_rows_, Eigen::all);
  const LinearProblem& linear = relaxation.problem->linear;
  linear.design.multiply(active_columns_, active_weights_, point.scores, linear.watch);
}

// By Fenchel's equality the gradient alone predicts the dual bound, without its logarithms.
const Cut& GradientRelaxation::differentiate(Relaxation& relaxation) {
  const LinearProblem& linear = relaxation.problem->linear;
  linear.loss.evaluate(ahead_.scores, at_ahead_);
  linear.design.correlate(relaxation.columns, at_ahead_.gradient, gradient_, linear.watch);
  const double pairing = gradient_.cwiseProduct(ahead_.weights).sum();
  const double of_intercept = gradient_.row(0).dot(ahead_.weights.row(0));
  return relaxation.predict(at_ahead_.value - pairing + of_intercept, gradient_);
}

// Takes the longest proximal step that the curvature allows, and returns the objective there.
double GradientRelaxation::step_from_ahead(Relaxation& relaxation, double& lipschitz) {
  constexpr double kOptimism = 0.8;  // the curvature may have fallen, and backtracking corrects it
  constexpr double kRounding = 1e-12;
  constexpr int kMostDoublings = 200;
  const LinearProblem& linear = relaxation.problem->linear;
  double penalty = 0;
  lipschitz *= kOptimism;
  for (int doublings = 0; doublings < kMostDoublings; ++doublings) {
    next_.weights = ahead_.weights - gradient_ / lipschitz;
    penalty = relaxation.shrink(next_.weights, 1 / lipschitz);
    score(relaxation, next_);
    linear.loss.evaluate(next_.scores, at_next_);
    const auto move = (next_.weights - ahead_.weights).array();
    const double rise = (move * (gradient_.array() + lipschitz / 2 * move)).sum();
    if (at_next_.value <= at_ahead_.value * (1 + kRounding) + rise) break;
    linear.watch.check();
    lipschitz *= 2;
  }
  return at_next_.value + penalty;
}

void GradientRelaxation::look_ahead() {
  const bool overshot =
      (next_.weights - ahead_.weights).cwiseProduct(next_.weights - current_.weights).sum() < 0;
  const double before = overshot ? 1 : momentum_;
  momentum_ = (1 + std::sqrt(1 + 4 * before * before)) / 2;
  const double push = (before - 1) / momentum_;
  ahead_.weights = next_.weights + push * (next_.weights - current_.weights);
  ahead_.scores = next_.scores + push * (next_.scores - current_.scores);
  std::swap(current_, next_);
}

double GradientRelaxation::solve(Relaxation& relaxation, Node& node) {
  // Giving up only means branching, which is always valid.
  constexpr Index kStepsToDecide = 60, kStepsForAccuracy = 400;
  const LinearProblem& linear = relaxation.problem->linear;
  const Indices& columns = relaxation.columns;
  const Index most_steps = relaxation.goal.accuracy > 0 ? kStepsForAccuracy : kStepsToDecide;
  current_.weights = node.weights(columns, Eigen::all);
  score(relaxation, current_);
  ahead_ = current_;
  momentum_ = 1;
  if (node.lipschitz == 0) node.lipschitz = linear.loss.typical_curvature();

  double primal = kInfinity;
  Index steps = 0;
  for (;; ++steps) {
    linear.watch.check();
    const Cut& predicted = differentiate(relaxation);
    const double dual = predicted.bound(relaxation.places);
    const bool last = (steps > 0 && relaxation.is_decided(primal, dual)) || steps >= most_steps;
    if (dual >= relaxation.goal.cutoff || (last && relaxation.is_worth_certifying(predicted))) {
      dual_.evaluate(linear, columns, at_ahead_.gradient);
      relaxation.record(dual_);
    }
    if (last || relaxation.bound >= relaxation.goal.cutoff) break;
    primal = step_from_ahead(relaxation, node.lipschitz);
    look_ahead();
  }

  node.weights(columns, Eigen::all) = current_.weights;
  squares_ = current_.weights.rowwise().squaredNorm();
  relaxation.problem->sum_by_group(relaxation.free, squares_, relaxation.fixed_columns,
                                   relaxation.importance);
  return double(steps + 1) * linear.pass_cost(columns);
}

}  // namespace bregman
