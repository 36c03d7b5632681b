#pragma once

#include "bregman/subset/node.hpp"

namespace bregman {

class SharedTables;

// What the threads of one proof share.
struct Proof {
  const SubsetProblem& problem;
  const SubsetSettings& settings;
  Incumbents& incumbents;
  SharedTables& tables;
};

// What became of a node: each of its supports is in a child, is closed by a bound, or is dominated.
struct Outcome {
  std::vector<Node> children;  // the most promising last
  double closed_bound = kInfinity;
  double work = 0;  // multiplications, roughly

  void close(double bound) { closed_bound = std::min(closed_bound, bound); }

  void branch(const SubsetProblem& problem, Node node, Index group) {
    Node without = node.split(problem, group);
    if (!without.is_dominated(problem)) children.push_back(std::move(without));
    children.push_back(std::move(node));
  }
};

// One way to bound a node. Each thread has its own, which holds its workspace.
class BoundSource {
 public:
  virtual ~BoundSource() = default;

  // Closes what it can of the node, offers any good subset that it meets, and leaves the rest in
  // children. It may instead decline, and then leaves the outcome as it was.
  virtual bool process(const Proof& proof, Node& node, Outcome& outcome) = 0;
};

}  // namespace bregman
