#include "bregman/linear/dual_bound.hpp"

#include "bregman/numerics/rounding.hpp"

namespace bregman {

// By Cauchy and Schwarz, the terms of a correlation add up to at most magnitude * size.
void DualBound::correlation_doubt(const Design& design, IndexSpan columns, double size,
                                  Vector& doubt) {
  const double share = rounding_share(design.rows()) * size;
  doubt.resize(length(columns));
  for (Index j = 0; j < length(columns); ++j) doubt[j] = share * design.magnitude(columns[j]);
}

// A remote cell is most of its column's magnitude, but a good fit leaves its row almost no dual
// variable. For such columns the terms themselves are added up.
void DualBound::tighten_doubt(const Design& design, IndexSpan columns) {
  for (Index j = 1; j < length(columns); ++j) {
    if (!design.has_remote_cells(columns[j])) continue;
    column_.resize(design.rows());
    design.copy_column(columns[j], column_);
    const auto stored = design.compressed();
    column_ = column_.array().abs() + (stored ? 2 * std::abs(stored->offset[columns[j]]) : 0);
    double terms = 0;
    for (const auto dual : dual_.colwise()) terms += dual.cwiseAbs().dot(column_);
    doubt_[j] = std::min(doubt_[j], rounding_share(design.rows()) * terms);
  }
}

void DualBound::certify(const LinearProblem& problem, IndexSpan columns) {
  constant_ = problem.loss.make_dual_feasible(dual_);
  problem.design.correlate(columns, dual_, correlation_, problem.watch);
  double squares = 0;
  for (const auto column : dual_.colwise()) {
    squares += column.cwiseProduct(problem.sample.inverse_weight).dot(column);
  }
  correlation_doubt(problem.design, columns, std::sqrt(squares), doubt_);
  tighten_doubt(problem.design, columns);
  problem.penalty.price(columns, correlation_, prices_, Values(doubt_.data(), doubt_.size()));
  prices_ *= 1 + kBoundSlack;
  if (std::isfinite(constant_ + prices_.sum())) return;
  constant_ = 0;
  prices_.setZero();
}

}  // namespace bregman
