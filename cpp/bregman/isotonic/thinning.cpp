#include "bregman/isotonic/thinning.hpp"

#include <algorithm>

#include "bregman/isotonic/targets.hpp"

namespace bregman {
namespace {

constexpr Index kFewestRows = 1024;          // below this, a sort is as quick
constexpr Index kBucketLimit = 60000;        // their numbers fit in 16 bits
constexpr double kThinningRounding = 1e-12;  // of a sum, relative to the sizes of its terms
constexpr double kSafeWeight = 1e30;  // within this factor of 1, no sum overflows or underflows

// Pools have about rows^(2/3) rows, and rise above the minorant by the root of that.
Index bucket_count(Index rows) {
  return std::min(kBucketLimit, Index(3 * std::pow(double(rows), 2.0 / 3)));
}

// The range of a sample, less its extremes, so that an outlier cannot squeeze the rest together.
std::pair<double, double> usual_range(Values x, IndexSpan rows) {
  const Index sample = std::min<Index>(512, length(rows) / 8);
  double low[] = {kInfinity, kInfinity}, high[] = {-kInfinity, -kInfinity};
  for (Index i = 0; i < sample; ++i) {
    const double value = x[rows[i * (length(rows) - 1) / (sample - 1)]];
    low[1] = std::min(low[1], std::max(low[0], value));
    low[0] = std::min(low[0], value);
    high[1] = std::max(high[1], std::min(high[0], value));
    high[0] = std::max(high[0], value);
  }
  return {low[1], high[1]};
}

// A rising map from x to buckets of about equal count. Cells of equal width each get buckets in
// proportion to their share of a sample.
class BucketMap {
 public:
  BucketMap(Values x, IndexSpan rows, double low, double high)
      : low_(low), scale_(kCells / (high - low)) {
    const Index stride = std::max<Index>(kLeastStride, length(rows) / kLargestSample);
    double counts[kCells + 1] = {}, sampled = 0;
    for (Index i = 0; i < length(rows); i += stride) {
      ++counts[int(position(x[rows[i]]))];
      ++sampled;
    }
    const double wanted = double(bucket_count(length(rows)));
    for (int c = 0; c <= kCells; ++c) {
      cells_[c] = {size_, 1 + std::floor(counts[c] / sampled * wanted)};
      size_ += cells_[c].count;
    }
  }

  Index size() const { return Index(size_) + 1; }
  int operator()(double x) const {
    const double at = position(x);
    const int cell = int(at);
    return int(cells_[cell].first + (at - cell) * cells_[cell].count);
  }

 private:
  static constexpr int kCells = 256;
  static constexpr Index kLeastStride = 8, kLargestSample = 8192;
  // NaN, which is refused later, goes to 0.
  double position(double x) const {
    return std::min(std::max(0.0, (x - low_) * scale_), double(kCells));
  }

  double low_, scale_, size_ = 0;
  struct {
    double first, count;
  } cells_[kCells + 1];
};

}  // namespace

// The most that the weighted sum of sign * y - level can fall below zero, over some of the rows.
double Thinning::Bucket::deepest_dip(double sign, double level) const {
  constexpr double kUnderflow = 1e-250;  // more than all the squares that could have been lost
  const double weight = sums[0], mean = sign * sums[1] / weight;
  const double lowest = sign > 0 ? least[1] : -most[1], highest = sign > 0 ? most[1] : -least[1];
  if (level <= lowest) return 0;
  if (level >= highest) return weight * (level - mean);
  // It is greatest if all the weight lies at the two extremes, or else at one distance from the
  // level.
  const double by_range = weight * (level - lowest) * ((highest - mean) / (highest - lowest));
  const double outer = (squares / weight + level * level) * (1 + kThinningRounding) + kUnderflow;
  const double by_squares = weight * (std::sqrt(outer - 2 * level * mean) - (mean - level)) / 2;
  return by_squares < by_range ? by_squares : by_range;
}

// A pass of its own, so that filling a bucket never waits for the long chain that finds it.
bool Thinning::assign_buckets(Values x, IndexSpan rows, const Watch& watch) {
  const auto [low, high] = usual_range(x, rows);
  constexpr double kSafeWidth = 1e300;  // within this factor of 1, a width has a usable inverse
  if (!(high - low > 1 / kSafeWidth && high - low < kSafeWidth)) return false;
  const BucketMap bucket_at(x, rows, low, high);
  buckets_.assign(bucket_at.size(), {});
  std::uint16_t* bucket_of = bucket_of_.reserve(length(rows));
  for (Index i = 0; i < length(rows); ++i) {
    watch.check_sometimes(i);
    bucket_of[i] = std::uint16_t(bucket_at(x[rows[i]]));
  }
  return true;
}

void Thinning::fill_buckets(Values x, Values y, Weights weights, IndexSpan rows,
                            const Watch& watch) {
  const std::uint16_t* bucket_of = bucket_of_.data();
  Bucket* buckets = buckets_.data();
  for (Index i = 0; i < length(rows); ++i) {
    watch.check_sometimes(i);
    const Index row = rows[i];
    const double position = x[row], target = y[row], weight = weights[row];
    require(std::isfinite(position), kBadPosition);
    require(std::abs(target) <= kLargestTarget, kBadTarget);
    if (weight == 0) continue;
    const Eigen::Array2d point(position, target);
    Bucket& bucket = buckets[bucket_of[i]];
    bucket.sums += Eigen::Array2d(weight, weight * target);
    bucket.squares += weight * target * target;
    bucket.least = bucket.least.min(point);
    bucket.most = bucket.most.max(point);
  }
}

bool Thinning::fit_buckets(double sign, const Watch& watch) {
  filled_.clear();
  mean_.clear();
  weight_.clear();
  for (Index b = 0; b < length(buckets_); ++b) {
    const Bucket& bucket = buckets_[b];
    const double weight = bucket.sums[0];
    if (weight == 0) continue;
    if (weight > kSafeWeight || weight < 1 / kSafeWeight) return false;
    filled_.push_back(b);
    mean_.push_back(sign * std::clamp(bucket.sums[1] / weight, bucket.least[1], bucket.most[1]));
    weight_.push_back(weight / kSafeWeight);  // pooling needs them to be at most 1
  }
  fit_.resize(filled_.size());
  pooling_.solve(mean_.data(), weight_.data(), length(filled_), false, fit_.data(), watch);
  return !filled_.empty();
}

// For the filled buckets of one pool. The height is that of the cumulative sum above the minorant.
void Thinning::judge_block(Index first, Index end, double sign) {
  const double level = fit_[first];
  double rounding = 0, height = 0;
  bool follows_inside = false;
  for (Index k = first; k < end; ++k) {
    const Bucket& bucket = buckets_[filled_[k]];
    rounding +=
        kThinningRounding * bucket.sums[0] * (std::abs(bucket.least[1]) + std::abs(bucket.most[1]));
  }
  for (Index k = first; k < end; ++k) {
    const Bucket& bucket = buckets_[filled_[k]];
    const double weight = bucket.sums[0], mean = mean_[k];
    const bool is_inside = height - bucket.deepest_dip(sign, level) > rounding;
    if (is_inside) {
      if (!follows_inside) points_.push_back({bucket.least[0], 0, 0});
      points_.back().weight += weight;
      points_.back().y += (sign * mean - points_.back().y) * (weight / points_.back().weight);
    } else if ((bucket.least == bucket.most).any()) {
      // Rows of one x, or of one y, share their fit. Either end may be a knot.
      points_.push_back({bucket.least[0], sign * mean, weight / 2});
      points_.push_back({bucket.most[0], sign * mean, weight / 2});
    } else {
      is_open_[filled_[k]] = true;
    }
    follows_inside = is_inside;
    height += weight * (mean - level);
  }
}

bool Thinning::thin(Values x, Values y, const Weights& weights, IndexSpan rows, bool increasing,
                    const Watch& watch) {
  const double sign = increasing ? 1 : -1;
  if (length(rows) < kFewestRows || !assign_buckets(x, rows, watch)) return false;
  fill_buckets(x, y, weights, rows, watch);
  if (!fit_buckets(sign, watch)) return false;
  points_.clear();
  is_open_.assign(buckets_.size(), false);
  for (Index first = 0, end = 0; first < length(fit_); first = end) {
    while (end < length(fit_) && fit_[end] == fit_[first]) ++end;
    judge_block(first, end, sign);
  }
  Index* left = rows_left_.reserve(length(rows));
  const std::uint8_t* is_open = is_open_.data();
  const std::uint16_t* bucket_of = bucket_of_.data();
  Index count = 0;
  for (Index i = 0; i < length(rows); ++i) {
    if (is_open[bucket_of[i]]) left[count++] = rows[i];  // seldom, on noisy data
  }
  left_count_ = count;
  return true;
}

}  // namespace bregman
