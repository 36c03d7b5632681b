#include "bregman/isotonic/projection.hpp"

#include "bregman/numerics/line_search.hpp"

namespace bregman {

void ConvexProjection::solve(const double* x, const SlopeConstraints& limits,
                             const SeparableDerivatives& objective, Settings settings,
                             bool feasible, Vector& fit, const Watch& watch) {
  constexpr double kFlatness = 0.2;  // a step costs a whole fit, so the search uses it fully
  gradient_.resize(fit.size());
  curvature_.resize(fit.size());
  objective(fit, gradient_, curvature_);
  for (int round = 0; round < settings.max_steps; ++round) {
    watch.check();
    trial_ = fit - gradient_.cwiseQuotient(curvature_);
    solver_.solve({x, trial_.data(), curvature_.data(), fit.size()}, limits, trial_.data(), watch,
                  round > 0);
    step_ = trial_ - fit;
    const double descent = -gradient_.dot(step_);
    if (feasible && descent <= settings.tolerance) {
      if (descent > 0) fit = trial_;
      return;
    }
    // Both ends of the step are feasible, so all of it is. The objective is convex, so its slopes
    // guide the search without any values.
    const auto probe = [&](double size) {
      trial_ = fit + size * step_;
      objective(trial_, gradient_, curvature_);
      return LinePoint{0, gradient_.dot(step_)};
    };
    if (!feasible) {
      probe(1);
    } else if (line_search({0, -descent}, kFlatness, 1, probe) == 0) {
      return;
    }
    fit.swap(trial_);
    feasible = true;
  }
}

}  // namespace bregman
