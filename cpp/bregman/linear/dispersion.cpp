#include "bregman/linear/dispersion.hpp"

namespace bregman {

double target_dispersion(const LinearProblem& problem, const LossState& state, double parameters) {
  constexpr double kLeastShare = 1e-8;  // of the target's variance, for a fit that is exact
  const Sample& sample = problem.sample;
  const Vector repeats = problem.loss.repeats();
  Matrix curvature;
  problem.loss.own_curvature(state, curvature);
  const double squares = (state.gradient.array().square() / repeats.array().max(1.0)).sum();
  const double unbiasing = repeats.sum() / std::max(1.0, repeats.sum() - parameters);
  const double measured = unbiasing * squares / curvature.sum();
  if (!problem.loss.is_quadratic()) return std::max(1.0, measured);  // counts vary at least so much
  const double variance =
      sample.weight.dot((sample.target.array() - sample.target_mean()).square().matrix());
  return std::max(measured, kLeastShare * variance / sample.total) + kTiny;
}

}  // namespace bregman
