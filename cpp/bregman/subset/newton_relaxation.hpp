#pragma once

#include "bregman/linear/hessian.hpp"
#include "bregman/subset/node.hpp"

namespace bregman {

// The loss to second order about some weights: constant + linear . W + W' H W / 2.
struct QuadraticModel {
  Indices position;  // of each design column among this model's
  Matrix scores;
  LossState loss;
  double constant;
  Matrix linear, products;

  // Some design columns' positions in this model, and their rows of `linear`.
  void restrict_to(IndexSpan columns, Indices& positions, Matrix& linear_rows) const;
  // The dual bound from the gradient that this model predicts at some weights.
  void certify(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
               Matrix& scratch, DualBound& dual) const;
};

// Solves a relaxation by proximal Newton steps. Descendants inherit a node's quadratic model, and
// go back to the rows only to certify what it predicts, or when that fails.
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
  std::shared_ptr<const QuadraticModel> expand(const Relaxation& relaxation);
  Estimate minimise(Relaxation& relaxation, const QuadraticModel& model, double accuracy);

  Matrix weights_, anchor_, shrunk_, scaled_dual_, linear_, gradient_;
  Matrix scores_, change_, scratch_;
  Curvature curvature_;
  LossState loss_;
  Indices positions_;
  Vector ridges_, free_, variance_, by_column_;
  Cholesky cholesky_;
  DualBound dual_;
};

}  // namespace bregman
