#include "bregman/linear/problem.hpp"

namespace bregman {

Coefficients LinearProblem::in_caller_units(IndexSpan columns, const Matrix& weights) const {
  Coefficients model = design.in_caller_units(columns, weights);
  model.intercept.array() += loss.origin();
  return model;
}

void Fit::start(const LinearProblem& problem, Indices on_columns) {
  columns = std::move(on_columns);
  weights.setZero(length(columns), problem.loss.width());
  weights.row(0) = problem.loss.first_intercept();
  scores.resize(problem.design.rows(), weights.cols());
  for (Index c = 0; c < weights.cols(); ++c) scores.col(c).setConstant(weights(0, c));
  problem.loss.evaluate(scores, loss);
  objective = loss.value;
  bound = 0;
  iterations = 0;
}

void Fit::drop_columns(Index first, Index count) {
  Indices kept = first_indices(length(columns));
  kept.erase(kept.begin() + first, kept.begin() + first + count);
  columns.erase(columns.begin() + first, columns.begin() + first + count);
  weights = weights(kept, Eigen::all).eval();
}

double null_objective(const LinearProblem& problem) {
  Fit fit;
  fit.start(problem, {0});
  return fit.objective;
}

void Dataset::assign(const Observations& observations, IndexSpan rows, const Watch& watch) {
  const Labels* labels = observations.has_labels() ? &observations.labels : nullptr;
  sample_.assign(rows, observations.weights, labels, observations.target);
  if (!design_) design_ = Design::for_input(observations.features);
  design_->assign(observations.features, sample_, watch);
}

LinearProblem Dataset::problem(const LossChoice& loss, const Penalty& penalty, const Watch& watch) {
  loss_ = Loss::make(sample_, loss);
  require(!penalty.has_signs() || loss_->width() == 1,
          "monotonic_cst cannot be used with more than two classes.");
  return {*design_, sample_, *loss_, penalty, watch};
}

}  // namespace bregman
