#pragma once

#include "bregman/linear/hessian.hpp"
#include "bregman/numerics/line_search.hpp"
#include "bregman/numerics/secant_memory.hpp"
#include "bregman/single_index/link_shape.hpp"

namespace bregman {

// Learns weights W and a curve g together, by L-BFGS. The objective is the log loss of g(scores),
// plus a ridge on W times g's steepness, plus g's roughness. Without the steepness, g could stretch
// to evade the ridge.
class LinkDescent {
 public:
  // Starts where g is the identity. The start's scores may hold an offset, which stays. It gives up
  // once the loss is clearly not going to reach `goal`. Returns the rounds that it took.
  Index descend(const LinearProblem& problem, const Fit& start, Index max_rounds, double goal);

  const Fit& fit() const { return fit_; }
  const LinkShape& shape() const { return shape_; }
  double loss() const { return loss_.value; }
  // Akaike's count for a penalised fit: the share of the shape that the data decide, summed.
  double shape_parameters(const LinearProblem& problem);
  // The loss of each row under weights that were fitted without it. It ends the descent.
  double left_out_loss(const LinearProblem& problem);

 private:
  double evaluate(const LinearProblem& problem, const Matrix& scores, const Matrix& weights);
  LinearProblem stiffened(const LinearProblem& problem) const;
  Matrix score_curvature(const LinearProblem& problem) const;
  Eigen::Map<Matrix> weights_in(Matrix& unknowns) const;
  Matrix gradient(const LinearProblem& problem) const;
  void update_shape_metric(const LinearProblem& problem);
  void update_metrics(const LinearProblem& problem);
  void apply_metrics(const LinearProblem& problem, Matrix& unknowns);
  double advance(const LinearProblem& problem, LinePoint start, Matrix& step);

  Fit fit_;
  LinkShape shape_;

  // At the point last evaluated.
  Matrix linked_, link_slope_, score_gradient_;
  Vector shape_gradient_;
  LossState loss_;

  Matrix score_change_, trial_scores_;
  Metric metric_;
  Cholesky shape_metric_;
  SecantMemory memory_;
};

}  // namespace bregman
