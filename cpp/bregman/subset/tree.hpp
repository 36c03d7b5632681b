#pragma once

#include <condition_variable>
#include <deque>

#include "bregman/subset/brancher.hpp"

namespace bregman {

// Branch and bound over one shared list of open nodes.
//
// Most work is depth-first, which needs little memory and lets children reuse their parent's
// curvature. That alone would leave the global bound at the root's until the very end, so a share
// of the work goes to the node of least bound instead, for as long as the list has room.
class Tree {
 public:
  // Called now and then, under the tree's lock, with the global bound.
  using Report = std::function<void(double bound)>;

  Tree(const SubsetProblem& problem, const SubsetSettings& settings, Incumbents& incumbents,
       double known_bound, Report report);

  // Returns whether every node was closed. The results below also hold if it throws.
  bool search(Brancher& own_brancher);

  Index nodes() const { return nodes_; }
  // No subset is below this.
  double bound() const;

 private:
  void work(Index thread, Brancher& brancher);

  const SubsetProblem& problem_;
  const SubsetSettings& settings_;
  Incumbents& incumbents_;
  Report report_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Node> open_;        // the depth-first stack is its back
  std::vector<double> in_hand_;  // the bound of each thread's node
  Index busy_ = 0, nodes_ = 0, capacity_;
  double closed_bound_ = kInfinity, depth_work_ = 0, bound_work_ = 0, next_report_ = 0;
  bool abandoned_ = false;
};

// The node that holds every subset.
Node root_node(const SubsetProblem& problem, const Incumbents& incumbents);

}  // namespace bregman
