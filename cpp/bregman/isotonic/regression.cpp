#include "bregman/isotonic/regression.hpp"

#include <cstring>

#include "bregman/isotonic/targets.hpp"

namespace bregman {

void TiedPoints::reset(Index most) {
  for (Buffer<double>* field : {&x_, &y_, &weight_}) field->reserve(most);
  count_ = 0;
}

void TiedPoints::assign(std::span<const Keyed> sorted, const double* y, const double* weights) {
  reset(length(sorted));
  // Most scores differ, and a count in a register makes that case quick.
  Index count = 0;
  for (const auto [x, row] : sorted) {
    if (count > 0 && x == x_[count - 1]) {
      merge(count - 1, y[row], weights[row]);
    } else {
      set(count++, x, y[row], weights[row]);
    }
  }
  count_ = count;
}

void collect_knots(Points fitted, const Tightness* tight, Curve& curve) {
  curve.clear();
  curve.add(fitted.x[0], fitted.y[0]);
  const Index last = fitted.count - 1;
  if (tight) {
    // Long runs of steps are held alike, so they are skipped a word at a time.
    constexpr Index kWord = 8;
    for (Index i = 1; i < last; ++i) {
      while (i + kWord < last && tight[i] != kFree && !std::memcmp(tight + i - 1, tight + i, kWord))
        i += kWord;
      if (tight[i - 1] != tight[i] || tight[i] == kFree) curve.add(fitted.x[i], fitted.y[i]);
    }
  } else {
    for (Index i = 1; i < last; ++i) {
      if (fitted.y[i - 1] != fitted.y[i + 1]) curve.add(fitted.x[i], fitted.y[i]);
    }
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
    covariance += term;
    scale += std::abs(term);
  });
  return covariance >= -1e-14 * scale;
}

// Sorts the rows, and merges them with points that stand for others.
void IsotonicRegression::gather(Values x, Values y, const Weights& weights, IndexSpan rows,
                                std::span<const Thinning::Point> pooled, const Watch& watch) {
  const auto has_weight = [&](Index row) { return weights[row] > 0; };
  const bool needs_rows = pooled.empty() || std::ranges::any_of(rows, has_weight);
  const auto sorted = needs_rows ? sort_rows(sorter_, x, weights, rows, kBadPosition, watch)
                                 : std::span<const Keyed>();
  tied_.reset(length(sorted) + length(pooled));
  auto next = pooled.begin();
  const auto add_pooled_before = [&](double end) {
    for (; next != pooled.end() && next->x < end; ++next) tied_.add(next->x, next->y, next->weight);
  };
  for (Index i = 0; i < length(sorted); ++i) {
    watch.check_sometimes(i);
    prefetch_ahead(sorted, i, y);
    prefetch_ahead(sorted, i, weights.values);
    add_pooled_before(sorted[i].key);
    tied_.add(sorted[i].key, y[sorted[i].item], weights[sorted[i].item]);
  }
  add_pooled_before(kInfinity);
}

const IsotonicRegression::Result& IsotonicRegression::fit(Values x, Values y,
                                                          const Weights& weights, IndexSpan rows,
                                                          const IsotonicSettings& settings,
                                                          const Watch& watch) {
  result_.increasing = settings.direction == Direction::kFromRanks
                           ? ranks_agree(x, y, weights, rows, watch)
                           : settings.direction == Direction::kIncreasing;
  const bool is_thinned =
      settings.limits.is_plain() && thinning_.thin(x, y, weights, rows, result_.increasing, watch);
  if (is_thinned) {
    gather(x, y, weights, thinning_.rows_left(), thinning_.points(), watch);
  } else {
    for (const Index row : rows) require(std::abs(y[row]) <= kLargestTarget, kBadTarget);
    gather(x, y, weights, rows, {}, watch);
  }
  Points points = tied_.points();
  if (!is_thinned && weights.values.empty() && points.count == length(rows))
    points.weight = nullptr;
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
