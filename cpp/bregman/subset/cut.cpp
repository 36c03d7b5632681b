#include "bregman/subset/cut.hpp"

#include <algorithm>

namespace bregman {

void Cut::assign(const SubsetProblem& problem, IndexSpan free, double dual_constant,
                 const Vector& column_prices, Index fixed_columns) {
  constant = dual_constant - column_prices.head(fixed_columns).sum();
  problem.sum_by_group(free, column_prices, fixed_columns, prices);
  for (Index g = 0; g < length(free); ++g) prices[g] -= problem.constraints.charge(free[g]);
}

const Vector& Cut::largest(Index count) const {
  ranked_.setZero(std::max(count, prices.size()));
  ranked_.head(prices.size()) = prices.cwiseMax(0.0);
  std::partial_sort(ranked_.begin(), ranked_.begin() + count, ranked_.end(), std::greater<>());
  return ranked_;
}

}  // namespace bregman
