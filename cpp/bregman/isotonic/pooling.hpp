#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/base/interrupt.hpp"

namespace bregman {

// Pools adjacent violators in linear time. The textbook loop spends its time on mispredicted
// branches, so each cache-sized chunk is first shrunk by passes that have none. A chunk is also
// checked and copied while it is in the cache, so the input is read from memory only once.
class Pooling {
 public:
  // Writes the non-decreasing least-squares fit to `fit`, which may be y itself. The weights are
  // positive and at most 1, or null for equal ones.
  void solve(const double* y, const double* weight, Index count, bool check_y, double* fit,
             const Watch& watch);

 private:
  struct Block {
    double sum, weight;
    Index begin, end;
  };
  static constexpr Index kChunk = 1024;

  template <bool Weighted>
  void add_chunk(Index begin, Index end);
  Block point(Index i) const;
  bool add(Block block);

  const double *y_ = nullptr, *weight_ = nullptr;
  double* fit_ = nullptr;
  // Only blocks of several points are kept. Any point outside them is its own fit, which makes
  // data that are already sorted as cheap as a copy.
  Buffer<Block> pooled_;
  Index depth_ = 0;
};

}  // namespace bregman
