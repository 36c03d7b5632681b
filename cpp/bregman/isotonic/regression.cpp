#include "bregman/isotonic/regression.hpp"

#include "bregman/isotonic/targets.hpp"

namespace bregman {
namespace {

constexpr const char* kBadPosition = "Input X contains NaN or infinity.";

}  // namespace

void TiedPoints::reset(Index most) {
  x_.reserve(most), y_.reserve(most), weight_.reserve(most);
  count_ = 0;
}

void collect_knots(Points fitted, const std::int8_t* tight, Curve& curve) {
  curve.clear();
  curve.add(fitted.x[0], fitted.y[0]);
  // Knots fall unpredictably, so a chunk's are first listed without a branch.
  constexpr Index kChunk = 256;
  const Index last = fitted.count - 1;
  for (Index begin = 1; begin < last; begin += kChunk) {
    Index knots[kChunk], count = 0;
    for (Index i = begin, end = std::min(last, begin + kChunk); i < end; ++i) {
      knots[count] = i;
      count +=
          tight ? (tight[i - 1] != tight[i]) | (tight[i] == 0) : fitted.y[i - 1] != fitted.y[i + 1];
    }
    for (const Index i : std::span(knots, count)) curve.add(fitted.x[i], fitted.y[i]);
  }
  if (last > 0) curve.add(fitted.x[last], fitted.y[last]);
}

void IsotonicRegression::solve(Points points, SlopeConstraints limits, bool increasing, double* fit,
                               const Watch& watch) {
  if (increasing) return solver_.solve(points, limits, fit, watch);
  Eigen::Map<Vector> values(fit, points.count);
  values = -Eigen::Map<const Vector>(points.y, points.count);
  points.y = fit;
  limits = {limits.min_slope, limits.max_slope, -limits.high, -limits.low};
  solver_.solve(points, limits, fit, watch);
  values = 0.0 - values.array();  // unlike negation, this never gives -0
}

// Whether Spearman's rank correlation, with weights as counts, is at least zero.
bool IsotonicRegression::ranks_agree(Values x, Values y, const Weights& weights, IndexSpan rows,
                                     const Watch& watch) {
  double total = 0;
  for (const Index row : rows) total += weights[row];
  const auto for_each_rank = [&](Values keys, const char* fault, auto visit) {
    const auto sorted = sort_rows(sorter_, keys, weights, rows, fault, watch);
    double before = 0;
    for (Index i = 0, end = 0; i < length(sorted);) {
      double tied = 0;
      for (; end < length(sorted) && sorted[end].key == sorted[i].key; ++end) {
        tied += weights[sorted[end].item];
      }
      for (; i < end; ++i) {
        watch.check_sometimes(i);
        visit(sorted[i].item, (2 * before + tied - total) / total);  // centred
      }
      before += tied;
    }
  };
  double* x_rank = x_rank_.reserve(length(x));
  for_each_rank(x, kBadPosition, [&](Index row, double rank) { x_rank[row] = rank; });
  double covariance = 0, scale = 0;
  for_each_rank(y, kBadTarget, [&](Index row, double rank) {
    const double term = weights[row] * x_rank[row] * rank;
    covariance += term, scale += std::abs(term);
  });
  return covariance >= -1e-14 * scale;
}

const IsotonicRegression::Result& IsotonicRegression::fit(Values x, Values y,
                                                          const Weights& weights, IndexSpan rows,
                                                          const IsotonicSettings& settings,
                                                          const Watch& watch) {
  for (const Index row : rows) require(std::abs(y[row]) <= kLargestTarget, kBadTarget);
  result_.increasing = settings.direction == Direction::kFromRanks
                           ? ranks_agree(x, y, weights, rows, watch)
                           : settings.direction == Direction::kIncreasing;
  const auto sorted = sort_rows(sorter_, x, weights, rows, kBadPosition, watch);
  tied_.reset(length(sorted));
  for (Index i = 0; i < length(sorted); ++i) {
    watch.check_sometimes(i);
    prefetch_ahead(sorted, i, y), prefetch_ahead(sorted, i, weights.values);
    tied_.add(sorted[i].key, y[sorted[i].item], weights[sorted[i].item]);
  }
  Points points = tied_.points();
  if (weights.values.empty() && points.count == length(rows)) points.weight = nullptr;
  solve(points, settings.limits, result_.increasing, tied_.y(), watch);
  const bool bounded = settings.limits.max_slope < kInfinity;
  collect_knots(points, bounded ? solver_.tight() : nullptr, result_.curve);
  return result_;
}

void IsotonicRegression::fit_sorted(Values x, Values y, const Weights& weights,
                                    const IsotonicSettings& settings, double* fit,
                                    const Watch& watch) {
  const Index count = length(y);
  if (count == 0) return;
  bool irregular = false;
  for (Index i = 0; i < length(weights.values); ++i) irregular |= weights[i] == 0;
  for (Index i = 0; i < length(x); ++i) {
    require(std::isfinite(x[i]), "Input x contains NaN or infinity.");
    require(i == 0 || x[i] >= x[i - 1],
            "x must be sorted in increasing order. IsotonicRegression takes unsorted x.");
    irregular |= i > 0 && x[i] == x[i - 1];
  }
  const Points given{x.empty() ? nullptr : x.data(), y.data(),
                     weights.values.empty() ? nullptr : weights.values.data(), count};
  const bool increasing = settings.direction == Direction::kIncreasing;
  if (!irregular) return solve(given, settings.limits, increasing, fit, watch);

  check_targets(y.data(), count);  // the solver will see only means, and no row of weight zero
  tied_.reset(count);
  for (Index i = 0; i < count; ++i) {
    if (weights[i] > 0) tied_.add(given.position(i), y[i], weights[i]);
  }
  const Points points = tied_.points();
  require(points.count > 0, kNoWeight);
  solve(points, settings.limits, increasing, tied_.y(), watch);
  for (Index i = 0, knot = 0; i < count; ++i) {
    while (knot + 1 < points.count && points.x[knot + 1] <= given.position(i)) ++knot;
    const std::size_t ends = knot + 1 < points.count ? 2 : 1;
    fit[i] = CurveView{{points.x + knot, ends}, {points.y + knot, ends}}(given.position(i));
  }
}

}  // namespace bregman
