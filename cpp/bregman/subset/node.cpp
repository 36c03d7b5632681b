#include "bregman/subset/node.hpp"

namespace bregman {

Node Node::root(const SubsetProblem& problem, const Incumbents& incumbents) {
  Node root;
  root.free = problem.candidates();
  root.weights.setZero(problem.linear.design.features() + 1, problem.linear.loss.width());
  const Subset& best = incumbents.list().front();
  root.weights(best.columns, Eigen::all) = best.weights;
  return root;
}

Indices Node::groups() const {
  Indices all = fixed;
  all.insert(all.end(), free.begin(), free.end());
  return all;
}

bool Node::is_dominated(const SubsetProblem& problem) const {
  return length(free) < places(problem) && problem.constraints.is_dominated(groups());
}

bool Node::has_choice(const SubsetProblem& problem) const {
  if (places(problem) == 0) return false;
  return length(free) > places(problem) || !problem.constraints.are_plain(free);
}

void Node::fix(const SubsetProblem& problem, Index group) {
  fixed.push_back(group);
  std::erase(free, group);
  problem.constraints.remove_conflicts(group, free);
  if (places(problem) == 0) free.clear();
}

// A support with some twin of the group has an equal one with the earliest of them. So that one is
// fixed here, and the other part loses them all.
Node Node::split(const SubsetProblem& problem, Index group) {
  const Index leader = problem.constraints.twin_of(group);
  const auto is_twin = [&](Index other) { return problem.constraints.twin_of(other) == leader; };
  for (const Index other : free) {
    if (is_twin(other)) group = std::min(group, other);
  }
  needs_precision = false;
  Node without = *this;
  std::erase_if(without.free, is_twin);
  fix(problem, group);
  return without;
}

}  // namespace bregman
