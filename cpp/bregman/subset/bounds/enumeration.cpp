#include "bregman/subset/bounds/enumeration.hpp"

namespace bregman {
namespace {

double work_of(const LinearProblem& linear, const Fit& fit) {
  constexpr double kPassesInAStep = 3;
  return (1 + kPassesInAStep * double(fit.iterations)) * linear.pass_cost(fit.columns);
}

LinearSettings until_closed(const Proof& proof, IndexSpan support) {
  LinearSettings limits = proof.settings.fit;
  limits.cutoff = proof.incumbents.cutoff() - proof.problem.charge(support);
  return limits;
}

}  // namespace

void Enumeration::fit_support(const SubsetProblem& problem, const LinearSettings& limits,
                              const Node& node, IndexSpan support, Fit& fit, Outcome& outcome) {
  problem.list_columns(support, fit.columns);
  fit.weights = node.weights(fit.columns, Eigen::all);
  fit.evaluate(problem.linear);
  // Weights made for many more columns can be a worse start than none.
  if (!(fit.objective < problem.null_objective)) fit.start(problem.linear, fit.columns);
  solver_.solve(problem.linear, limits, fit);
  outcome.work += work_of(problem.linear, fit);
}

void Enumeration::close_leaf(const Proof& proof, const Node& node, IndexSpan support,
                             const LinearSettings& limits, Outcome& outcome) {
  if (leaf_.bound < limits.cutoff) proof.incumbents.offer(support, leaf_);
  outcome.close(std::max(node.bound, leaf_.bound + proof.problem.charge(support)));
}

void Enumeration::settle(const Proof& proof, const Node& node, IndexSpan support,
                         Outcome& outcome) {
  if (proof.problem.constraints.is_dominated(support)) return;
  const LinearSettings limits = until_closed(proof, support);
  fit_support(proof.problem, limits, node, support, leaf_, outcome);
  close_leaf(proof, node, support, limits, outcome);
}

// Fitting the fixed groups once gives every free group's first Newton step.
const std::vector<Neighbours::Move>& Enumeration::rank_free_groups(const Proof& proof,
                                                                   const Node& node,
                                                                   Outcome& outcome) {
  const SubsetProblem& problem = proof.problem;
  fit_support(problem, Neighbours::rough(proof.settings.fit), node, node.fixed, base_, outcome);
  outcome.work += double(node.free.size()) * problem.linear.pass_cost(base_.columns) / 2;
  return neighbours_.additions(problem, node.fixed, base_, node.free, proof.incumbents.cutoff(),
                               Neighbours::kMostEffort);
}

void Enumeration::try_each_free_group(const Proof& proof, const Node& node, Outcome& outcome) {
  const SubsetProblem& problem = proof.problem;
  Indices support = node.fixed;
  support.emplace_back();
  for (const Neighbours::Move& move : rank_free_groups(proof, node, outcome)) {
    problem.linear.watch.check();
    if (move.bound >= proof.incumbents.cutoff()) {
      outcome.close(move.bound);
      continue;
    }
    support.back() = node.free[move.add];
    const LinearSettings limits = until_closed(proof, support);
    neighbours_.fit(problem, move, limits, solver_, leaf_);
    outcome.work += work_of(problem.linear, leaf_);
    close_leaf(proof, node, support, limits, outcome);
  }
  settle(proof, node, node.fixed, outcome);  // under charges, the place may best be left empty
}

bool Enumeration::process(const Proof& proof, Node& node, Outcome& outcome) {
  const SubsetProblem& problem = proof.problem;
  if (!node.has_choice(problem)) {
    settle(proof, node, node.groups(), outcome);
  } else if (node.places(problem) == 1) {
    try_each_free_group(proof, node, outcome);
  } else {
    const Index best = node.free[rank_free_groups(proof, node, outcome).front().add];
    outcome.branch(problem, std::move(node), best);
  }
  return true;
}

}  // namespace bregman
