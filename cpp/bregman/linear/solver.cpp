#include "bregman/linear/solver.hpp"

#include "bregman/linear/dual_ascent.hpp"

namespace bregman {

bool LinearSolver::solve(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
  if (problem.penalty.project(fit.columns, fit.weights)) fit.evaluate(problem);
  const bool by_dual = settings.method == LinearMethod::kDual && !problem.penalty.has_signs();
  by_dual ? DualAscent().solve(problem, settings, fit) : newton_.solve(problem, settings, fit);
  // Without a Hessian, progress slows in proportion to C. When it stalls, Newton's method finishes.
  const bool stalled = !settings.is_met_by(fit) && fit.iterations < settings.max_iterations;
  if (!stalled || !(by_dual || settings.method == LinearMethod::kLbfgs)) return by_dual;
  settings.method = LinearMethod::kAuto;
  newton_.solve(problem, settings, fit);
  return false;
}

void LinearSolver::polish(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
  constexpr double kNegligibleCost = 2e6, kTightening = 1000;
  if (settings.method != LinearMethod::kAuto || !problem.penalty.has_ridge()) return;
  if (Metric::cost(problem, fit.columns, Metric::kExact) > kNegligibleCost) return;
  settings.method = LinearMethod::kNewton;
  settings.tolerance = std::max(settings.tolerance / kTightening, LinearSettings::kLeastTolerance);
  newton_.solve(problem, settings, fit);
}

}  // namespace bregman
