#include "bregman/isotonic/solver.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "bregman/isotonic/targets.hpp"

namespace bregman {
namespace {

void check_feasible(double least_rise, const SlopeConstraints& limits) {
  require(least_rise < 1e150, "min_slope times the range of x is too large (beyond 1e150).");
  const double room = limits.high - limits.low;
  if (least_rise <= room * (1 + 1e-12)) return;
  std::ostringstream message;
  message << "No fit exists: min_slope times the range of x is " << least_rise
          << ", which exceeds y_max - y_min = " << room << ".";
  throw InputError(message.str());
}

}  // namespace

// A power of two brings the weights to at most 1 without rounding them.
const double* IsotonicSolver::scaled_weights(Points points) {
  constexpr int kLeastExponent = -1000;    // whose inverse is finite
  constexpr double kLeastWeight = 1e-150;  // products of two do not underflow
  auto scaled = Eigen::ArrayXd::Map(weight_.reserve(points.count), points.count);
  if (!points.weight) return scaled.setOnes().data();
  const auto given = Eigen::ArrayXd::Map(points.weight, points.count);
  const double heaviest = given.maxCoeff();
  require(heaviest < kInfinity, "sample_weight is too large: its sum overflows.");
  scaled =
      (given * std::ldexp(0.5, -std::max(std::ilogb(heaviest), kLeastExponent))).max(kLeastWeight);
  return scaled.data();
}

void IsotonicSolver::solve(Points points, const SlopeConstraints& limits, double* fit,
                           const Watch& watch, bool is_like_last) {
  const Index count = points.count;
  // The limit is on y as given. Plain pooling can check it while reading it, which saves a pass.
  if (!limits.is_plain()) check_targets(points.y, count);

  // Subtracting the least rise leaves a fit that need only not fall.
  const auto least_rise = [=, slope = limits.min_slope, origin = points.position(0)](Index i) {
    return slope * (points.position(i) - origin);
  };
  double high = limits.high;
  if (limits.min_slope > 0) {
    check_feasible(least_rise(count - 1), limits);
    high = std::max(high - least_rise(count - 1), limits.low);
    for (Index i = 0; i < count; ++i) fit[i] = points.y[i] - least_rise(i);
    points.y = fit;
  }

  if (limits.max_slope < kInfinity || limits.first_high < high) {
    solve_bounded(points, limits.max_slope - limits.min_slope,
                  {limits.low, std::min(limits.first_high, high), high}, is_like_last, fit, watch);
  } else {
    const double* weights = points.weight ? scaled_weights(points) : nullptr;
    pooling_.solve(points.y, weights, count, limits.is_plain(), fit, watch);
    auto values = Eigen::ArrayXd::Map(fit, count);
    if (limits.low > -kInfinity || high < kInfinity) values = values.max(limits.low).min(high);
  }
  if (limits.min_slope > 0) {
    const double top = limits.high;
    for (Index i = 0; i < count; ++i) fit[i] = std::min(fit[i] + least_rise(i), top);
  }
}

void IsotonicSolver::solve_bounded(Points points, double spare_slope, ValueRange range,
                                   bool is_like_last, double* fit, const Watch& watch) {
  const Index count = points.count, steps = count - 1;
  // The fit lies within the range of y, as far as the bounds allow. That keeps every rise finite.
  const auto y = Vector::Map(points.y, count);
  range.low = std::max(range.low, std::min(y.minCoeff(), range.first_high));
  range.high = std::max(range.low, std::min(y.maxCoeff(), range.high));
  range.first_high = std::clamp(range.first_high, range.low, range.high);
  const double room = range.high - range.low;

  auto rise = Eigen::ArrayXd::Map(rise_.reserve(count), count);
  if (points.x && spare_slope > 0) {
    const auto x = Eigen::ArrayXd::Map(points.x, count);
    rise.head(steps) = (spare_slope * (x.tail(steps) - x.head(steps))).min(room);
  } else {
    rise.setConstant(std::min(spare_slope, room));
  }
  rise[steps] = 0;
  Tightness* tight = tight_.reserve(count);
  chain_.solve({points.y, scaled_weights(points), rise.data(), count, range}, is_like_last, fit,
               tight, watch);
  if (rise.maxCoeff() < room) return;
  // A step that takes up all the room is held by the values' bounds, and not by the slope's.
  for (Index i = 0; i < steps; ++i) {
    if (tight[i] == kAtMost && rise[i] == room) tight[i] = kFree;
  }
}

}  // namespace bregman
