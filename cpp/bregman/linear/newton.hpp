#pragma once

#include "bregman/linear/dual_bound.hpp"
#include "bregman/linear/hessian.hpp"
#include "bregman/numerics/secant_memory.hpp"

namespace bregman {

// Newton's method where the Hessian is cheap. Elsewhere the same loop keeps a cheaper or older
// metric and corrects it by L-BFGS. It stops on the duality gap.
class NewtonSolver {
 public:
  // Continues from an evaluated fit.
  void solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit);

  // Moves an evaluated fit along a step that descends at `slope`. Returns the length taken.
  double advance(const LinearProblem& problem, const Matrix& step, const Matrix& score_change,
                 double slope, double flatness, Fit& fit);

 private:
  Metric metric_;
  SecantMemory memory_;
  DualBound dual_;
  Matrix gradient_, last_gradient_, step_, score_change_, trial_scores_, trial_weights_;
};

}  // namespace bregman
