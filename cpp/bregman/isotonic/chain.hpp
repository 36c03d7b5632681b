// Least squares for a sequence whose every step lies between 0 and a given rise.
#pragma once

#include "bregman/base/interrupt.hpp"
#include "bregman/isotonic/derivative_tree.hpp"

namespace bregman {

// How the step from one value to the next is held: at 0, at its rise, or by neither.
enum Tightness : std::int8_t { kAtLeast = -1, kFree = 0, kAtMost = 1 };

// low <= first value <= first_high <= high, and the last value is at most high. All are finite.
struct ValueRange {
  double low, first_high, high;
};

struct Chain {
  const double *y, *weight;
  const double* rise;  // from each point to the next; the last is read, but has no effect
  Index count;
  ValueRange range;
};

// Dynamic programming: forwards, find each point's best value given those before it; backwards,
// clamp it to within one rise of its successor. Clipping afterwards would be wrong here, so the
// value bounds enter as the first point's domain and the last point's clamp. `fit` may be chain.y.
inline void solve_chain(const Chain& chain, DerivativeTree& tree, double* fit, Tightness* tight,
                        const Watch& watch) {
  const auto [low, first_high, high] = chain.range;
  const double middle = std::clamp(Vector::Map(chain.y, chain.count).mean(), low, high);
  tree.reset(low - middle, first_high - middle, chain.count);
  for (Index i = 0; i < chain.count; ++i) {
    watch.check_sometimes(i);
    fit[i] = middle + tree.step(chain.weight[i], chain.y[i] - middle, chain.rise[i]);
  }
  double next = std::clamp(fit[chain.count - 1], low, high);
  fit[chain.count - 1] = next;
  for (Index i = chain.count - 2; i >= 0; --i) {
    const double least = next - chain.rise[i];
    tight[i] = fit[i] >= next ? kAtLeast : Tightness(fit[i] <= least);
    next = std::max(std::min(fit[i], next), std::max(least, low));
    fit[i] = next;
  }
}

}  // namespace bregman
