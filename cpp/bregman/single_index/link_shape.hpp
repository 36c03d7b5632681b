#pragma once

#include "bregman/linear/problem.hpp"
#include "bregman/numerics/sort.hpp"

namespace bregman {

// A rising, piecewise-linear g, with one free parameter for the slope of each piece:
//   g(z) = anchor + sum of slope_k * (ramp_k(z) - ramp_k(anchor)), where ramp_k clamps to piece k.
// Scores and derivatives in them are matrices of rows by scores.
class LinkShape {
 public:
  // Places the knots among the scores of a fit, and makes g the identity.
  void start(const LinearProblem& problem, const Fit& fit);
  void set(const Vector& parameters);

  Index pieces() const { return edges_.size() - 1; }
  const Vector& parameters() const { return parameters_; }
  double greatest_slope() const { return slopes_.maxCoeff(); }
  Index steepest_piece() const {
    return std::max_element(slopes_.begin(), slopes_.end()) - slopes_.begin();
  }
  // The mean square of the slopes.
  double steepness() const { return slopes_.squaredNorm() / double(pieces()); }
  // The penalty that keeps the log-slopes smooth and near zero, and its Hessian.
  double roughness() const { return parameters_.dot(smoothness_.lazyProduct(parameters_)) / 2; }
  const Matrix& smoothness() const { return smoothness_; }
  Curve curve() const;

  void apply(const Matrix& scores, Matrix& linked, Matrix& slopes) const;
  // Of loss + ridge * steepness + roughness, given the loss's gradient in g(scores).
  Vector gradient(const Matrix& scores, const Matrix& loss_gradient, double ridge) const;
  // Gauss-Newton's approximation for loss + roughness, given the loss's curvature in g(scores).
  Matrix hessian(const Matrix& scores, const Matrix& curvature, const Watch& watch) const;

 private:
  void place_knots(const LinearProblem& problem, const Fit& fit);
  Vector ramps_at(double score) const;

  Sorter sorter_;
  Vector edges_;       // of the pieces, from -infinity to infinity
  double anchor_ = 0;  // g(anchor) = anchor
  Vector anchor_ramps_;
  Matrix smoothness_;
  Vector parameters_, slopes_, slope_derivatives_;
};

}  // namespace bregman
