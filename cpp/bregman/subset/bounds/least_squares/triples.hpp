#pragma once

#include <functional>

#include "bregman/base/buffer.hpp"
#include "bregman/base/interrupt.hpp"
#include "bregman/numerics/pack.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {

// Tries every pair, or every triple, of some columns in closed form.
//
// With Gram matrix G and correlations c, a set S lowers twice the objective by less than `need`
// exactly when G - c c' / need is positive definite on S. That takes four operations for each set,
// in single precision with a lowered diagonal. The few sets that fail it are tried again in double.
class TripleScan {
 public:
  // Is given each set that may gain enough, and returns the gain that is needed from then on.
  using Found = std::function<double(IndexSpan)>;

  // The caller fills the lower triangle of G, whose entries must be at most about 1, and c.
  std::vector<double> gram, pull;
  Index stride = 0;  // between the columns of G

  void run(Index size_of_sets, double need, const Found& found, const Watch& watch);

 private:
  double entry(Index i, Index j) const { return gram[j * stride + i]; }
  void prepare();
  bool pairs_are_clear(Index top, Index end);
  void recheck_pairs(Index top, Index end, const Found& found);

  double need_ = 0;
  Index size_ = 0, packs_ = 0;
  Buffer<Lanes> reduced_;  // pack p of row i of G - c c' / need is at p * size_ + i
  Buffer<Lanes> diagonal_, shares_, pivots_;
  Vector exact_shares_, exact_pull_, exact_pivots_;
};

}  // namespace bregman
