#pragma once

#include "bregman/subset/bounds/source.hpp"
#include "bregman/subset/heuristics/neighbours.hpp"

namespace bregman {

// Fits supports one by one, each only until its own dual bound reaches the cutoff. It takes any
// node, but can only split one that has several places left.
class Enumeration final : public BoundSource {
 public:
  bool process(const Proof& proof, Node& node, Outcome& outcome) override;

  // Closes one support of the node.
  void settle(const Proof& proof, const Node& node, IndexSpan support, Outcome& outcome);

 private:
  void fit_support(const SubsetProblem& problem, const LinearSettings& limits, const Node& node,
                   IndexSpan support, Fit& fit, Outcome& outcome);
  const std::vector<Neighbours::Move>& rank_free_groups(const Proof& proof, const Node& node,
                                                        Outcome& outcome);
  void try_each_free_group(const Proof& proof, const Node& node, Outcome& outcome);
  void close_leaf(const Proof& proof, const Node& node, IndexSpan support,
                  const LinearSettings& limits, Outcome& outcome);

  LinearSolver solver_;
  Neighbours neighbours_;
  Fit base_, leaf_;
};

}  // namespace bregman
