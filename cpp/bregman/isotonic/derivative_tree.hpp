#pragma once

#include <cstdint>

#include "bregman/base/buffer.hpp"

namespace bregman {

// The derivative g(f) of the least cost of the points so far, as a function of the latest fitted
// value f. It is a rising polyline, kept in a B-tree whose branches hold the affine maps that their
// children have yet to receive, so each step takes O(log n) time whatever the data. The
// zero seldom moves far, so a step enters the tree at the lowest branch that still holds it.
class DerivativeTree {
 public:
  // Starts from g = 0 on [low, high], with room for `steps` steps.
  void reset(double low, double high, Index steps);

  // Adds weight * (f - y) to g and returns its zero. Then lets the next value exceed this one by
  // up to `rise`, which moves all that lies right of the zero and fills the opening with g = 0.
  double step(double weight, double y, double rise);

 private:
  static constexpr int kFanout = 16, kLeafPoints = 32;
  using Id = std::int32_t;

  // g += slope * f + offset, then f += shift.
  struct Map {
    double slope = 0, offset = 0, shift = 0;

    Map then(Map next) const {
      return {slope + next.slope, offset + next.offset + next.slope * shift, shift + next.shift};
    }
  };
  // Neighbouring leaves share their boundary point, so a zero always lies within one leaf.
  struct alignas(64) Leaf {
    double f[kLeafPoints], g[kLeafPoints];
  };
  // Each child's first point, which is up to date, and the map that is owed to the rest of it.
  struct alignas(64) Branch {
    double f[kFanout], g[kFanout], slope[kFanout], offset[kFanout], shift[kFanout];
    Id child[kFanout], size[kFanout];
  };
  // A branch above the last zero, and the maps that steps made below it have left for its children
  // on either side, and for those of every branch above.
  struct Visit {
    Branch* branch;
    int position;
    Map left, right;
  };

  static double update_leaf(Leaf& leaf, int size, Map map, double rise);
  static void update_branch(Branch& branch, int entered, Map left, Map right);
  Id& size_below(int level);
  bool holds_zero(int level, Map map);
  void defer(int level, Map left, Map right);
  void catch_up(int level);
  Id new_branch();
  void split();

  Buffer<Leaf> leaves_;
  Buffer<Branch> branches_;
  Id leaf_count_ = 0, branch_count_ = 0, root_ = 0, root_size_ = 0;
  Visit path_[16];  // from the leaves' parent up to the root
  int height_ = 0, lowest_entry_ = 0;
};

}  // namespace bregman
