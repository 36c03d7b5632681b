#pragma once

#include "bregman/linear/dual_ascent.hpp"
#include "bregman/linear/newton.hpp"

namespace bregman {

// Fits a linear model by the method that the settings name.
class LinearSolver {
 public:
  // Continues from an evaluated fit. Returns whether dual updates alone did the work.
  bool solve(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
    if (settings.method == LinearMethod::kDual) {
      dual_.solve(problem, settings, fit);
      if (settings.is_met_by(fit) || fit.iterations >= settings.max_iterations) return true;
      // Coordinate updates slow down in proportion to C. When they stall, Newton's method finishes.
      settings.method = LinearMethod::kAuto;
    }
    newton_.solve(problem, settings, fit);
    return false;
  }

  NewtonSolver& newton() { return newton_; }

 private:
  NewtonSolver newton_;
  DualAscent dual_;
};

}  // namespace bregman
