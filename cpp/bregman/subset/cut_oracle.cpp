#include "bregman/subset/cut_oracle.hpp"

namespace bregman {

Indices CutOracle::groups_at(IndexSpan positions) const {
  Indices groups;
  for (const Index position : positions) groups.push_back(proof.problem.candidates().at(position));
  return groups;
}

Indices CutOracle::positions_of(IndexSpan groups) const {
  const Indices& candidates = proof.problem.candidates();
  Indices positions;
  for (const Index group : groups) {
    const auto found = std::ranges::lower_bound(candidates, group);
    const bool is_candidate = found != candidates.end() && *found == group;
    if (is_candidate) positions.push_back(found - candidates.begin());
  }
  return positions;
}

const Cut& CutOracle::cut_at(IndexSpan support) {
  const SubsetProblem& problem = proof.problem;
  const Indices groups = groups_at(support);
  Indices columns;
  problem.list_columns(groups, columns);
  Fit fit;
  fit.start(problem.linear, columns);
  // A cut's slack at its own support is C times the squared gradient, so the fit must be tight.
  LinearSettings tight = proof.settings.fit;
  tight.tolerance = LinearSettings::kLeastTolerance;
  solver_.solve(problem.linear, tight, fit);
  if (problem.constraints.allows(groups)) proof.incumbents.offer(groups, fit);
  fitted_bound = fit.bound + problem.charge(groups);

  problem.list_columns(problem.candidates(), columns);
  const Index base = length(problem.base_columns);
  if (problem.linear.penalty.has_ridge()) {
    dual_.evaluate(problem.linear, columns, fit.loss.gradient);
    const double constant = dual_.constant() + problem.charge({});
    cut_.assign(problem, problem.candidates(), constant, dual_.prices(), base);
    return cut_;
  }
  // Without a ridge, the fit bounds the subsets of its own columns and says nothing of any other.
  const Vector no_prices = Vector::Zero(length(columns));
  cut_.assign(problem, problem.candidates(), fit.bound + problem.charge({}), no_prices, base);
  cut_.prices.array() += fit.bound;
  for (const Index position : support) cut_.prices[position] -= fit.bound;
  return cut_;
}

const Cut& CutOracle::cut_at_relaxation() {
  constexpr double kAccuracy = 1e-4;  // as fine as the default gap
  if (!proof.problem.linear.penalty.has_ridge()) {
    return cut_at(first_indices(length(proof.problem.candidates())));
  }
  Node root = Node::root(proof.problem, proof.incumbents);
  Outcome unused;
  return brancher_.perspective().relax(proof, root, {kInfinity, kAccuracy}, unused).cut;
}

void CutOracle::record(double proved) {
  if (!(proved > bound)) return;
  bound = proved;
  report_(bound);
}

}  // namespace bregman
