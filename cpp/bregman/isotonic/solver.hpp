#pragma once

#include "bregman/isotonic/pooling.hpp"
#include "bregman/isotonic/screening.hpp"

namespace bregman {

// min_slope * dx <= df <= max_slope * dx between neighbours, low <= f <= high, and the first value
// at most first_high.
struct SlopeConstraints {
  double min_slope = 0, max_slope = kInfinity;
  double low = -kInfinity, high = kInfinity, first_high = kInfinity;

  // Whether pooling adjacent violators, and clipping, gives the fit.
  bool is_plain() const { return min_slope == 0 && max_slope == kInfinity && first_high >= high; }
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
  // `fit` may be points.y itself. Points much like the last are solved sooner if that is known.
  void solve(Points points, const SlopeConstraints& limits, double* fit, const Watch& watch,
             bool is_like_last = false);

  // How each step of the last fit is held by the slopes. Only fits with an upper slope record it.
  const Tightness* tight() const { return tight_.data(); }

 private:
  const double* scaled_weights(Points points);
  void solve_bounded(Points points, double spare_slope, ValueRange range, bool is_like_last,
                     double* fit, const Watch& watch);

  Pooling pooling_;
  ScreenedChain chain_;
  Buffer<double> weight_, rise_;
  Buffer<Tightness> tight_;
};

}  // namespace bregman
