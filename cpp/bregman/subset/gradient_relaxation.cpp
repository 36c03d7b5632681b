#include "bregman/subset/gradient_relaxation.hpp"

namespace bregman {

// Most free groups are at zero, so only the others are multiplied.
void GradientRelaxation::score(const Relaxation& relaxation, Point& point) {
  active_rows_.clear(), active_columns_.clear();
  for (Index j = 0; j < point.weights.rows(); ++j) {
    if (j > 0 && point.weights(j, 0) == 0 && point.weights.row(j).isZero(0)) continue;
    active_rows_.push_back(j), active_columns_.push_back(relaxation.columns[j]);
  }
  active_weights_ = point.weights(active_rows_, Eigen::all);
  const LinearProblem& linear = relaxation.problem->linear;
  linear.design.multiply(active_columns_, active_weights_, point.scores, linear.watch);
}

double GradientRelaxation::solve(Relaxation& relaxation, Node& node) {
  const LinearProblem& linear = relaxation.problem->linear;
  const Indices& columns = relaxation.columns;
  // Giving up only means branching, which is always valid.
  const Index most_steps = relaxation.goal.accuracy > 0 ? 400 : 60;
  current_.weights = node.weights(columns, Eigen::all);
  score(relaxation, current_);
  ahead_ = current_;
  if (node.lipschitz == 0) node.lipschitz = linear.loss.typical_curvature();

  double momentum = 1, primal = kInfinity;
  Index steps = 0;
  while (true) {
    linear.watch.check();
    linear.loss.evaluate(ahead_.scores, at_ahead_);
    linear.design.correlate(columns, at_ahead_.gradient, gradient_, linear.watch);
    // By Fenchel's equality the gradient alone predicts the dual bound, without its logarithms.
    const double constant = at_ahead_.value - gradient_.cwiseProduct(ahead_.weights).sum() +
                            gradient_.row(0).dot(ahead_.weights.row(0));
    const Cut& predicted = relaxation.predict(constant, gradient_);
    const double dual = predicted.bound(relaxation.budget);
    if (steps == 0) primal = at_ahead_.value + relaxation.penalty(ahead_.weights);
    const bool last = (steps > 0 && relaxation.is_decided(primal, dual)) || steps >= most_steps;
    if (dual >= relaxation.goal.cutoff || (last && relaxation.is_worth_certifying(predicted))) {
      dual_.evaluate(linear, columns, at_ahead_.gradient);
      relaxation.record(dual_);
    }
    if (last || relaxation.bound >= relaxation.goal.cutoff) break;

    ++steps;
    node.lipschitz *= 0.8;  // the curvature may have fallen, and backtracking corrects a bad guess
    for (int tries = 0; tries < 200; ++tries, node.lipschitz *= 2) {
      next_.weights = ahead_.weights - gradient_ / node.lipschitz;
      const double penalty = relaxation.shrink(next_.weights, 1 / node.lipschitz);
      score(relaxation, next_);
      linear.loss.evaluate(next_.scores, at_next_);
      primal = at_next_.value + penalty;
      const auto move = (next_.weights - ahead_.weights).array();
      const double rise = (move * (gradient_.array() + node.lipschitz / 2 * move)).sum();
      if (at_next_.value <= at_ahead_.value * (1 + 1e-12) + rise) break;
      linear.watch.check();
    }
    const bool overshot =
        (next_.weights - ahead_.weights).cwiseProduct(next_.weights - current_.weights).sum() < 0;
    const double before = overshot ? 1 : momentum;
    momentum = (1 + std::sqrt(1 + 4 * before * before)) / 2;
    const double push = (before - 1) / momentum;
    ahead_.weights = next_.weights + push * (next_.weights - current_.weights);
    ahead_.scores = next_.scores + push * (next_.scores - current_.scores);
    std::swap(current_, next_);
  }

  node.weights(columns, Eigen::all) = current_.weights;
  squares_ = current_.weights.rowwise().squaredNorm();
  relaxation.problem->sum_by_group(relaxation.free, squares_, relaxation.fixed_columns,
                                   relaxation.importance);
  return (steps + 1) * linear.pass_cost(columns);
}

}  // namespace bregman
