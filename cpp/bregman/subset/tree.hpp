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

  Tree(const Proof& proof, double known_bound, Report report);

  // Returns whether every node was closed. The results below also hold if it throws.
  bool search(Brancher& own_brancher);

  Index nodes() const { return nodes_; }
  // No subset is below this.
  double bound() const;

 private:
  void work(Index thread, Brancher& brancher);
  bool is_bounds_turn() const;
  Node take_least();
  Node take_deepest();
  void merge(Outcome& outcome, bool for_bound);

  const Proof& proof_;
  Report report_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Node> open_;        // the depth-first stack is its back
  std::vector<double> in_hand_;  // the bound of each thread's node
  Index busy_ = 0, nodes_ = 0, capacity_;
  double closed_bound_ = kInfinity, depth_work_ = 0, bound_work_ = 0, next_report_ = 0;
  bool abandoned_ = false;
};

}  // namespace bregman
