#include "bregman/single_index/tempering.hpp"

namespace bregman {

// The loss is convex in the factor, so this is Newton's method within a shrinking bracket.
Tempering temper(const LinearProblem& problem, const Matrix& scores, const Matrix& center,
                 bool may_sharpen) {
  constexpr double kLeastFactor = 0.02;  // keeps the link strictly rising
  // Scores without an error would ask for an infinite factor. This prior on its excess over 1 has a
  // deviation of about 0.3, so the upper limit is seldom near.
  constexpr double kPrecision = 10, kMostFactor = 4;
  constexpr double kAccuracy = 1e-9;
  constexpr int kMostSteps = 40;
  const Matrix spread = scores.rowwise() - center.row(0);
  LossState state;
  Matrix change;
  Tempering result{1, 0, 0};
  double low = kLeastFactor, high = may_sharpen ? kMostFactor : 1;
  for (int step = 0;; ++step) {
    problem.watch.check();
    problem.loss.evaluate((result.factor * spread).rowwise() + center.row(0), state);
    const double excess = result.factor - 1, prior = excess > 0 ? kPrecision : 0;
    result.loss = state.value + prior * excess * excess / 2;
    if (step == 0) result.untempered_loss = state.value;
    change = spread;
    problem.loss.extrapolate(state, change);
    const double slope = state.gradient.cwiseProduct(spread).sum() + prior * excess;
    const double move = slope / ((change - state.gradient).cwiseProduct(spread).sum() + prior);
    (slope > 0 ? high : low) = result.factor;
    if (step == kMostSteps || high - low < kAccuracy || std::abs(move) < kAccuracy) return result;
    result.factor -= move;
    if (!(result.factor > low && result.factor < high)) result.factor = (low + high) / 2;
  }
}

}  // namespace bregman
