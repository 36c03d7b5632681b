#include "bregman/linear/dual_bound.hpp"

namespace bregman {

void DualBound::certify(const LinearProblem& problem, IndexSpan columns) {
  constant_ = problem.loss.make_dual_feasible(dual_);
  problem.design.correlate(columns, dual_, correlation_, problem.watch);
  // Prices are rounded up, as the constant was rounded down.
  prices_ = (problem.C / 2 * (1 + 1e-11)) * correlation_.rowwise().squaredNorm();
  prices_[0] = 0;  // the intercept's correlation is zero by construction
  if (!std::isfinite(constant_ + prices_.sum())) constant_ = 0, prices_.setZero();
}

}  // namespace bregman
