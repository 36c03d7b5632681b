#pragma once

#include "bregman/linear/newton.hpp"

namespace bregman {

// Fits a linear model by the method that the settings name.
class LinearSolver {
 public:
  // Continues from an evaluated fit, whose weights need not keep their signs yet. Returns whether
  // the work was done on the dual variables.
  bool solve(const LinearProblem& problem, LinearSettings settings, Fit& fit);

  // Where a Hessian takes only microseconds, further Newton steps are nearly free. They leave no
  // trace of the path taken, so that weights and repeated rows give the same digits.
  void polish(const LinearProblem& problem, LinearSettings settings, Fit& fit);

  NewtonSolver& newton() { return newton_; }

 private:
  NewtonSolver newton_;
};

}  // namespace bregman
