// Isotonic regression on data as callers have them: unsorted, tied, and with zero weights.
#pragma once

#include "bregman/data/input.hpp"
#include "bregman/isotonic/curve.hpp"
#include "bregman/isotonic/solver.hpp"
#include "bregman/numerics/sort.hpp"

namespace bregman {

enum class Direction { kIncreasing, kDecreasing, kFromRanks };

struct IsotonicSettings {
  SlopeConstraints limits;  // slopes are magnitudes, whichever the direction
  Direction direction = Direction::kIncreasing;
};

// Merges points of equal x into their weighted mean.
class TiedPoints {
 public:
  void reset(Index most);
  // x must not fall, and the weight must be positive.
  void add(double x, double y, double weight) {
    if (count_ > 0 && x == x_[count_ - 1]) {
      weight_[count_ - 1] += weight;
      y_[count_ - 1] += (y - y_[count_ - 1]) * (weight / weight_[count_ - 1]);
    } else {
      x_[count_] = x, y_[count_] = y, weight_[count_++] = weight;
    }
  }
  Points points() const { return {x_.data(), y_.data(), weight_.data(), count_}; }
  double* y() { return y_.data(); }

 private:
  Buffer<double> x_, y_, weight_;
  Index count_ = 0;
};

// The points at which a fit changes slope, given how each of its steps is tight (or null).
void collect_knots(Points fitted, const std::int8_t* tight, Curve& curve);

class IsotonicRegression {
 public:
  struct Result {
    Curve curve;
    bool increasing;
  };

  // Fits the given rows, in any order.
  const Result& fit(Values x, Values y, const Weights& weights, IndexSpan rows,
                    const IsotonicSettings& settings, const Watch& watch);

  // Writes a fitted value for every point. x is sorted, or empty for 0, 1, ...
  void fit_sorted(Values x, Values y, const Weights& weights, const IsotonicSettings& settings,
                  double* fit, const Watch& watch);

 private:
  void solve(Points points, SlopeConstraints limits, bool increasing, double* fit,
             const Watch& watch);
  bool ranks_agree(Values x, Values y, const Weights& weights, IndexSpan rows, const Watch& watch);

  Sorter sorter_;
  Buffer<double> x_rank_;
  TiedPoints tied_;
  IsotonicSolver solver_;
  Result result_;
};

}  // namespace bregman
