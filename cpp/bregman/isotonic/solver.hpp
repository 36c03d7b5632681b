#pragma once

#include "bregman/isotonic/derivative_tree.hpp"
#include "bregman/isotonic/pooling.hpp"

namespace bregman {

// min_slope * dx <= df <= max_slope * dx between neighbours, low <= f <= high, and the first value
// at most first_high.
struct SlopeConstraints {
  double min_slope = 0, max_slope = kInfinity;
  double low = -kInfinity, high = kInfinity, first_high = kInfinity;
};

// Points in increasing order of x. Null x means 0, 1, ...; null weights are equal. Weights are
// positive, and x has no ties.
struct Points {
  const double *x, *y, *weight;
  Index count;

  double position(Index i) const { return x ? x[i] : double(i); }
};

// Weighted least squares under slope constraints, exactly. It takes O(n) time without an upper
// slope, and O(n log n) with one.
class IsotonicSolver {
 public:
  // `fit` may be points.y itself.
  void solve(Points points, const SlopeConstraints& limits, double* fit, const Watch& watch);

  // Whether each step of the last fit from i to i + 1 has the least slope (-1), the greatest (+1)
  // or neither (0). Only fits with an upper slope record it.
  const std::int8_t* tight() const { return tight_.data(); }

 private:
  void solve_bounded(Points points, double spare_slope, double low, double first_high, double high,
                     double* fit, const Watch& watch);

  Pooling pooling_;
  DerivativeTree tree_;
  Buffer<double> weight_;
  Buffer<std::int8_t> tight_;
};

}  // namespace bregman
