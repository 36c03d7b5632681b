#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// The one source of every lower bound. For feasible dual variables a, and any set S of columns,
//
//   optimum on S >= constant - sum over j in S of price_j,
//
// where constant = -sum of weight_i * conjugate(a_i) and price_j is the penalty's price for the
// correlation x_j' (weight * a). It is a cutting plane, a node's bound, the screening rule and each
// solver's stopping test. Without a ridge it says only that the optimum is not negative.
class DualBound {
 public:
  // Takes any guess at the weighted dual variables, and first makes it feasible.
  void evaluate(const LinearProblem& problem, IndexSpan columns, const Matrix& guess) {
    dual_ = guess;
    certify(problem, columns);
  }

  // Guesses the gradient after a change of scores, to first order. After a Newton step that guess
  // satisfies the optimality conditions exactly, so it bounds well long before the primal settles.
  void evaluate_after(const LinearProblem& problem, IndexSpan columns, const LossState& state,
                      const Matrix& change) {
    dual_ = change;
    problem.loss.extrapolate(state, dual_);
    certify(problem, columns);
  }

  // How far each computed correlation may be from the true one, for dual variables whose size is
  // the root of the sum of (weight * a)^2 / weight.
  static void correlation_doubt(const Design& design, IndexSpan columns, double size,
                                Vector& doubt);

  double constant() const { return constant_; }
  const Vector& prices() const { return prices_; }  // in the order of the columns
  const Matrix& correlation() const { return correlation_; }
  double with_all_columns() const { return constant_ - prices_.sum(); }

 private:
  void certify(const LinearProblem& problem, IndexSpan columns);
  void tighten_doubt(const Design& design, IndexSpan columns);

  Matrix dual_, correlation_;
  Vector prices_, doubt_, column_;
  double constant_ = 0;
};

}  // namespace bregman
