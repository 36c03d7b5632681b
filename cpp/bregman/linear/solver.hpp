#pragma once

#include "bregman/linear/dual_ascent.hpp"
#include "bregman/linear/newton.hpp"

namespace bregman {

// Fits a linear model by the method that the settings name.
class LinearSolver {
 public:
  // Continues from an evaluated fit. Returns whether dual updates alone did the work.
  bool solve(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
    const bool by_dual = settings.method == LinearMethod::kDual;
    by_dual ? dual_.solve(problem, settings, fit) : newton_.solve(problem, settings, fit);
    // Without a Hessian, progress slows in proportion to C. When it stalls, Newton's method
    // finishes.
    const bool stalled = !settings.is_met_by(fit) && fit.iterations < settings.max_iterations;
    if (!stalled || !(by_dual || settings.method == LinearMethod::kLbfgs)) return by_dual;
    settings.method = LinearMethod::kAuto;
    newton_.solve(problem, settings, fit);
    return false;
  }

  // Where a Hessian takes only microseconds, further Newton steps are nearly free. They leave no
  // trace of the path taken, so that weights and repeated rows give the same digits.
  void polish(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
    constexpr double kNegligibleCost = 2e6;
    if (settings.method != LinearMethod::kAuto) return;
    if (Metric::cost(problem, fit.columns, Metric::kExact) > kNegligibleCost) return;
    settings.method = LinearMethod::kNewton;
    settings.tolerance = std::max(settings.tolerance / 1000, 1e-10);
    newton_.solve(problem, settings, fit);
  }

  NewtonSolver& newton() { return newton_; }

 private:
  NewtonSolver newton_;
  DualAscent dual_;
};

}  // namespace bregman
