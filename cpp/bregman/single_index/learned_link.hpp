#pragma once

#include "bregman/linear/leverage.hpp"
#include "bregman/numerics/line_search.hpp"
#include "bregman/numerics/sort.hpp"
#include "bregman/single_index/tempering.hpp"

namespace bregman {

// Learns weights W and a rising piecewise-linear g together, where the class probabilities are the
// sigmoid, or the softmax, of g(X W). It starts from logistic regression, where g is the identity.
//
// The objective is the log loss, plus a ridge on W times g's steepness, plus a penalty that keeps
// g's log-slopes smooth and near zero. Without the steepness, g could stretch to evade the ridge.
class LearnedLink {
 public:
  struct Result {
    Coefficients model;
    Curve log_odds;  // g, with a greatest slope of 1
    double gain;     // the estimated fall in log loss from logistic regression, on as many new rows
    Index iterations;
  };

  // `problem` has the logistic loss.
  const Result& fit(const LinearProblem& problem, Index max_iterations);

 private:
  void place_knots(const LinearProblem& problem);
  Index pieces() const { return edges_.size() - 1; }
  void set_slopes(const Vector& shape);
  double evaluate(const LinearProblem& problem, const Matrix& scores, const Matrix& weights,
                  const Vector& shape);
  Matrix score_curvature(const LinearProblem& problem) const;
  void update_shape_metric(const LinearProblem& problem);
  LinearProblem stiffened(LinearProblem problem) const;
  Eigen::Map<Matrix> weights_in(Matrix& unknowns) const;
  Matrix gradient(const LinearProblem& problem) const;
  void update_metrics(const LinearProblem& problem);
  void apply_metrics(const LinearProblem& problem, Matrix& unknowns);
  double advance(const LinearProblem& problem, LinePoint start, Matrix& step);
  void descend(const LinearProblem& problem, Index max_iterations, double goal);
  double shape_parameters(const LinearProblem& problem);
  double left_out_loss(const LinearProblem& problem);
  Tempering left_out_line(const LinearProblem& problem, const Matrix& base_rates, Fit& logistic);
  double expected_loss(const LinearProblem& problem, bool leaves_out, double enough);
  Curve curve() const;
  void keep_curve(const LinearProblem& problem, double gain);
  void keep_line(const LinearProblem& problem, const Tempering& line, const Matrix& base_rates,
                 Fit& logistic);

  LinearSolver linear_;
  Sorter sorter_;
  Fit fit_;
  Vector edges_;  // of the pieces, from -infinity to infinity
  Vector anchor_ramps_;
  double anchor_ = 0;  // g(anchor) = anchor
  Matrix smoothness_;  // the Hessian of the penalty on the shape

  // At the point last evaluated.
  Vector shape_, slopes_, slope_derivatives_, shape_gradient_;
  double steepness_ = 1;
  Matrix linked_, link_slope_, score_gradient_;
  LossState loss_;

  Matrix score_change_, trial_scores_;
  Metric metric_;
  Cholesky shape_metric_;
  SecantMemory memory_;
  Result result_;
};

}  // namespace bregman
