#include "bregman/linear/row_space.hpp"

#include "bregman/linear/hessian.hpp"

namespace bregman {

double RowSpace::cost(const LinearProblem& problem, IndexSpan columns) {
  const double rows = double(problem.design.rows());
  const bool shrinks = problem.design.cost(columns) > 2 * rows * rows && length(columns) > 2 * rows;
  if (!shrinks || problem.penalty.has_signs() || rows > Metric::kLargestSystem) return kInfinity;
  return rows * rows * (length(columns) / 2.0 + rows / 3);
}

RowSpace::RowSpace(const LinearProblem& problem, IndexSpan columns) : problem_(problem) {
  constexpr double kJitter = 1e-12;  // centred columns and repeated rows make X X' singular
  constexpr Index kWorkAtOnce = 1 << 28, kMostAtOnce = 256;  // between checks, and in cache
  const Index rows = problem.design.rows();
  const Index at_once = std::clamp<Index>(kWorkAtOnce / (rows * rows), 16, kMostAtOnce);
  Matrix& gram = cholesky_.matrix();
  gram.setZero(rows, rows);
  Matrix panel;
  for (Index first = 1; first < length(columns); first += at_once) {
    problem.watch.check();
    panel.resize(rows, std::min(at_once, length(columns) - first));
    for (Index j = 0; j < panel.cols(); ++j)
      problem.design.copy_column(columns[first + j], panel.col(j));
    gram.selfadjointView<Eigen::Lower>().rankUpdate(panel);
  }
  gram.diagonal().array() += kJitter * (gram.diagonal().array() + gram.diagonal().mean());
  cholesky_.factor(problem.watch);
  design_ = make_plain_design(gram.triangularView<Eigen::Lower>(), problem.sample);
}

LinearProblem RowSpace::reduced() const {
  return {*design_, problem_.sample, problem_.loss, problem_.penalty, problem_.watch};
}

Fit RowSpace::reduce(const Fit& fit) const {
  const Index rows = design_->rows();
  Fit small;
  small.columns = first_indices(rows + 1);
  small.weights.resize(rows + 1, fit.weights.cols());
  small.weights.row(0) = fit.weights.row(0);
  small.weights.bottomRows(rows) = fit.scores.rowwise() - fit.weights.row(0);
  for (Index c = 0; c < small.weights.cols(); ++c) cholesky_.forward(&small.weights(1, c));
  small.evaluate(reduced());
  return small;
}

void RowSpace::expand(const Fit& reduced_fit, Fit& fit) const {
  Matrix by_row = reduced_fit.weights.bottomRows(design_->rows());
  for (Index c = 0; c < by_row.cols(); ++c) cholesky_.backward(&by_row(0, c));
  problem_.design.correlate(fit.columns, by_row, fit.weights, problem_.watch);
  fit.weights.row(0) = reduced_fit.weights.row(0);
  fit.evaluate(problem_);
}

}  // namespace bregman
