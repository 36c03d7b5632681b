#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// The one source of every lower bound. For feasible dual variables a, and any set S of columns,
//
//   optimum on S >= constant - sum over j in S of price_j,
//
// where constant = -sum of weight_i * conjugate(a_i) and price_j = (C / 2) |x_j' (weight * a)|^2.
// It is the paper's cut, a node's bound, the screening rule and each solver's stopping test.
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
    problem.loss.extrapolate(state, dual_ = change);
    certify(problem, columns);
  }

  double constant() const { return constant_; }
  const Vector& prices() const { return prices_; }  // in the order of the columns
  const Matrix& correlation() const { return correlation_; }
  double with_all_columns() const { return constant_ - prices_.sum(); }

 private:
  void certify(const LinearProblem& problem, IndexSpan columns);

  Matrix dual_, correlation_;
  Vector prices_;
  double constant_ = 0;
};

}  // namespace bregman
