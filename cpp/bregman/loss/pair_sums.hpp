#pragma once

#include "bregman/base/interrupt.hpp"
#include "bregman/loss/loss.hpp"

namespace bregman {

// What a loss with many scores may also offer: its second derivatives summed over the rows, from
// their structure and with no table of rows by pairs.
class PairSums {
 public:
  // For every pair at Loss::pair_index, the sum over rows of that derivative times a factor.
  virtual void summed_curvature(const LossState& state, const Vector& factor, Vector& sums,
                                const Watch& watch) const = 0;

 protected:
  ~PairSums() = default;
};

}  // namespace bregman
