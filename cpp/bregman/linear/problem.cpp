#include "bregman/linear/problem.hpp"

namespace bregman {

void Fit::start(const LinearProblem& problem, Indices on_columns) {
  columns = std::move(on_columns);
  weights.setZero(length(columns), problem.loss.width());
  if (problem.loss.pair_link(0).is_sigmoid()) {
    const Eigen::RowVectorXd logs = problem.sample.class_total.array().log().transpose();
    if (problem.loss.width() == 1) {
      weights(0, 0) = logs[1] - logs[0];
    } else {
      weights.row(0) = logs.array() - logs.mean();
    }
  }
  evaluate(problem);
}

void Fit::drop_columns(Index first, Index count) {
  Indices kept = first_indices(length(columns));
  kept.erase(kept.begin() + first, kept.begin() + first + count);
  columns.erase(columns.begin() + first, columns.begin() + first + count);
  weights = weights(kept, Eigen::all).eval();
}

void Dataset::assign(const Features& features, IndexSpan rows, const Weights& weights,
                     const Labels* labels, const Watch& watch) {
  sample_.assign(rows, weights, labels);
  if (!design_) design_ = Design::for_input(features);
  design_->assign(features, sample_, watch);
}

LinearProblem Dataset::problem(const std::optional<Link>& link, double C, const Watch& watch) {
  loss_ = Loss::make(sample_, link);
  return {*design_, sample_, *loss_, C, watch};
}

}  // namespace bregman
