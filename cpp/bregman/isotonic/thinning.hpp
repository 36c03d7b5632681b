#pragma once

#include "bregman/isotonic/pooling.hpp"
#include "bregman/numerics/sort.hpp"

namespace bregman {

// Spares plain isotonic regression most of its sort.
//
// The fit is the slope of the greatest convex minorant of the cumulative sums of y. Rows are
// summed in narrow buckets of x, whose own minorant lies on or above that one. A bucket that stays
// above it, in whatever order its rows come, holds no corner, so one point can stand for it. On
// noisy data that is nearly every bucket.
class Thinning {
 public:
  struct Point {
    double x, y, weight;
  };

  // Returns whether it is worth using, and then `rows_left` and `points` have the same fit as the
  // rows.
  bool thin(Values x, Values y, const Weights& weights, IndexSpan rows, bool increasing,
            const Watch& watch);

  IndexSpan rows_left() const { return {rows_left_.data(), std::size_t(left_count_)}; }
  std::span<const Point> points() const { return points_; }  // in order of x

 private:
  struct alignas(64) Bucket {
    Eigen::Array2d sums = {0, 0};  // of the weight, and of the weight times y
    Eigen::Array2d least = {kInfinity, kInfinity}, most = -least;  // of x and y
    double squares = 0;                                            // the weight times y squared

    double deepest_dip(double sign, double level) const;
  };

  bool assign_buckets(Values x, IndexSpan rows, const Watch& watch);
  void fill_buckets(Values x, Values y, Weights weights, IndexSpan rows, const Watch& watch);
  bool fit_buckets(double sign, const Watch& watch);
  void judge_block(Index first, Index end, double sign);

  std::vector<Bucket> buckets_;
  Buffer<std::uint16_t> bucket_of_;    // each row
  std::vector<std::uint8_t> is_open_;  // whether each bucket's rows need sorting
  // The buckets that have rows, with y negated for a falling fit.
  Indices filled_;
  std::vector<double> mean_, weight_, fit_;
  Pooling pooling_;
  Buffer<Index> rows_left_;
  Index left_count_ = 0;
  std::vector<Point> points_;
};

}  // namespace bregman
