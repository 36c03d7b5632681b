#pragma once

#include "bregman/linear/hessian.hpp"
#include "bregman/subset/bounds/perspective/relaxation.hpp"

namespace bregman {

// The loss to second order about some weights: constant + linear . W + W' H W / 2. It keeps the
// rows' state there, from which it predicts their gradient at any other weights.
struct Expansion {
  // Some design columns' positions here, and their rows of `linear`.
  void restrict_to(IndexSpan columns, Indices& positions, Matrix& linear_rows) const;
  // The dual bound from the gradient that it predicts at some weights.
  void certify(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
               Matrix& scratch, DualBound& dual) const;

  Indices position;  // of each design column among this expansion's
  Matrix scores;
  LossState loss;
  double constant;
  Matrix linear, products;
};

// Solves a relaxation by proximal Newton steps. Descendants inherit a node's expansion, and go back
// to the rows only to certify what it predicts, or when that fails.
class NewtonRelaxation {
 public:
  // Returns the multiplications spent.
  double solve(Relaxation& relaxation, Node& node);

 private:
  struct Estimate {
    double primal, dual;
    bool worth_certifying;
  };
  double evaluate(Relaxation& relaxation, const Matrix& weights);
  bool move_anchor(Relaxation& relaxation, Index round);
  std::shared_ptr<const Expansion> expand(const Relaxation& relaxation);
  void factor(const Relaxation& relaxation, const Expansion& expansion);
  Estimate minimise(Relaxation& relaxation, const Expansion& expansion);
  void rank_groups(Relaxation& relaxation);

  Matrix weights_, anchor_, shrunk_, scaled_dual_, linear_, gradient_;
  double anchor_value_ = 0;  // the true objective where the expansion was made, if known
  double coupling_ = 0;
  Index uncoupled_ = 0;  // the first rows, whose penalty is in the factored matrix
  Matrix scores_, change_, scratch_;
  Curvature curvature_;
  LossState loss_;
  Indices positions_;
  Vector ridges_, free_, variance_, by_column_;
  Cholesky cholesky_;
  DualBound dual_;
};

}  // namespace bregman
