#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/base/interrupt.hpp"
#include "bregman/base/weights.hpp"

namespace bregman {

struct Keyed {
  double key;
  Index item;
};

// A stable distribution sort for finite keys. It takes linear time on any distribution, and is
// several times as fast as std::sort, whose branches cannot be predicted.
class Sorter {
 public:
  // Room for `count` entries, which the caller fills.
  Keyed* input(Index count) {
    spare_.reserve(count);
    return entries_.reserve(count);
  }

  // Sorts the first `count` entries of the input.
  std::span<const Keyed> sort(Index count, const Watch& watch);

  // Gives the `count` entries of the last sort their items' new keys, and sorts them again, which
  // is quick if few have changed places. Ties keep their last order.
  struct Resorted {
    std::span<const Keyed> entries;
    double disorder;  // the share of neighbours that were out of order: 1/2 for unrelated keys
  };
  Resorted sort_again(const double* keys, Index count, const Watch& watch);

 private:
  Buffer<Keyed> entries_, spare_;
};

// Reading a large array in sorted order misses the cache every time, unless it is asked for early.
template <class T>
void prefetch_ahead(std::span<const Keyed> sorted, Index i, std::span<const T> values) {
  constexpr Index kDistance = 48;
  if (i + kDistance < length(sorted) && !values.empty()) {
    Eigen::internal::prefetch(&values[sorted[i + kDistance].item]);
  }
}

// Sorts the rows of positive weight by their keys. `fault` is the error for a key that is not
// finite.
std::span<const Keyed> sort_rows(Sorter& sorter, Values keys, const Weights& weights,
                                 IndexSpan rows, const char* fault, const Watch& watch);

}  // namespace bregman
