#include "bregman/subset/cut_oracle.hpp"

#include "bregman/subset/tree.hpp"

namespace bregman {

const Cut& CutOracle::cut_at(IndexSpan support) {
  Indices groups, columns;
  for (const Index position : support) groups.push_back(problem.candidates.at(position));
  problem.list_columns(groups, columns);
  Fit fit;
  fit.start(problem.linear, columns);
  // A cut's slack at its own support is C times the squared gradient, so the fit must be tight.
  LinearSettings tight = settings_.fit;
  tight.tolerance = 1e-10;
  solver_.solve(problem.linear, tight, fit);
  if (length(groups) == problem.budget) incumbents.offer(groups, fit);
  fitted_bound = fit.bound;

  problem.list_columns(problem.candidates, columns);
  dual_.evaluate(problem.linear, columns, fit.loss.gradient);
  cut_.assign(problem, problem.candidates, dual_.constant(), dual_.prices(),
              length(problem.base_columns));
  return cut_;
}

const Cut& CutOracle::cut_at_relaxation() {
  Node root = root_node(problem, incumbents);
  return brancher_.relax(problem, root, {kInfinity, 1e-4}).cut;
}

}  // namespace bregman
