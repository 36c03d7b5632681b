#pragma once

#include "bregman/linear/dual_bound.hpp"
#include "bregman/linear/hessian.hpp"
#include "bregman/numerics/secant_memory.hpp"

namespace bregman {

// Newton's method where the Hessian is cheap. Elsewhere the same loop keeps a cheaper or older
// metric and corrects it by L-BFGS. It stops on the duality gap.
class NewtonSolver {
 public:
  // Continues from an evaluated fit whose weights keep their signs.
  void solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit);

  // Moves an evaluated fit along a step that descends at `slope`. Returns the length taken,
  // which stops short where a weight would lose its sign.
  double advance(const LinearProblem& problem, const Matrix& step, const Matrix& score_change,
                 double slope, double flatness, Fit& fit);

 private:
  void update_gradient(const LinearProblem& problem, const Fit& fit, bool remembers);
  void find_step(const LinearProblem& problem, const Fit& fit);
  void find_signed_step(const LinearProblem& problem, const Fit& fit);
  double likely_gap(const LinearProblem& problem, double slope, bool exact) const;
  void certify(const LinearProblem& problem, bool exact, Fit& fit);

  Metric metric_;
  SecantMemory memory_;
  DualBound dual_;
  Matrix gradient_, gradient_change_, step_, corrected_, score_change_, trial_scores_,
      trial_weights_;
};

}  // namespace bregman
