// Isotonic regression on data as callers have them: unsorted, tied, and with zero weights.
#pragma once

#include "bregman/data/input.hpp"
#include "bregman/isotonic/curve.hpp"
#include "bregman/isotonic/solver.hpp"
#include "bregman/isotonic/thinning.hpp"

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
      merge(count_ - 1, y, weight);
    } else {
      set(count_++, x, y, weight);
    }
  }
  // The same for all the rows of a sort, at once.
  void assign(std::span<const Keyed> sorted, const double* y, const double* weights);
  Points points() const { return {x_.data(), y_.data(), weight_.data(), count_}; }
  double* y() { return y_.data(); }

 private:
  void set(Index i, double x, double y, double weight) {
    x_[i] = x;
    y_[i] = y;
    weight_[i] = weight;
  }
  void merge(Index i, double y, double weight) {
    weight_[i] += weight;
    y_[i] += (y - y_[i]) * (weight / weight_[i]);
  }

  Buffer<double> x_, y_, weight_;
  Index count_ = 0;
};

// The points at which a fit changes slope, given how each of its steps is tight (or null).
void collect_knots(Points fitted, const Tightness* tight, Curve& curve);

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

  void gather(Values x, Values y, const Weights& weights, IndexSpan rows,
              std::span<const Thinning::Point> pooled, const Watch& watch);

  Thinning thinning_;
  Sorter sorter_;
  Buffer<double> x_rank_;
  TiedPoints tied_;
  IsotonicSolver solver_;
  Result result_;
};

}  // namespace bregman
