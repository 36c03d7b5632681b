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

void IsotonicSolver::solve(Points points, const SlopeConstraints& limits, double* fit,
                           const Watch& watch) {
  const Index count = points.count;
  Eigen::Map<Eigen::ArrayXd> values(fit, count);
  if (points.weight) {
    // A power of two brings the weights to at most 1 without rounding them.
    const Eigen::Map<const Eigen::ArrayXd> given(points.weight, count);
    require(given.maxCoeff() < kInfinity, "sample_weight is too large: its sum overflows.");
    const double scale = std::ldexp(0.5, -std::max(std::ilogb(given.maxCoeff()), -1000));
    Eigen::Map<Eigen::ArrayXd>(weight_.reserve(count), count) = (given * scale).max(1e-150);
    points.weight = weight_.data();
  }

  // The limit is on y as given. Plain pooling can check it while reading it, which saves a pass.
  const bool plain =
      limits.min_slope == 0 && limits.max_slope == kInfinity && limits.first_high >= limits.high;
  if (!plain) check_targets(points.y, count);

  // Subtracting the least rise leaves a fit that need only not fall.
  const auto least_rise = [&, origin = points.position(0)](Index i) {
    return limits.min_slope * (points.position(i) - origin);
  };
  double high = limits.high;
  if (limits.min_slope > 0) {
    check_feasible(least_rise(count - 1), limits);
    high = std::max(high - least_rise(count - 1), limits.low);
    for (Index i = 0; i < count; ++i) fit[i] = points.y[i] - least_rise(i);
    points.y = fit;
  }

  if (limits.max_slope < kInfinity || limits.first_high < high) {
    solve_bounded(points, limits.max_slope - limits.min_slope, limits.low,
                  std::min(limits.first_high, high), high, fit, watch);
  } else {
    pooling_.solve(points.y, points.weight, count, plain, fit, watch);
    if (limits.low > -kInfinity || high < kInfinity) values = values.max(limits.low).min(high);
  }
  if (limits.min_slope > 0) {
    for (Index i = 0; i < count; ++i) fit[i] = std::min(fit[i] + least_rise(i), limits.high);
  }
}

// Dynamic programming: forwards, find each point's best value given those before it; backwards,
// clamp it to within one rise of its successor. Clipping afterwards would be wrong here, so the
// value bounds enter as the first point's domain and the last point's clamp.
void IsotonicSolver::solve_bounded(Points points, double spare_slope, double low, double first_high,
                                   double high, double* fit, const Watch& watch) {
  const Index count = points.count;
  // The fit lies within the range of y, as far as the bounds allow. That keeps every rise finite.
  const Eigen::Map<const Vector> y(points.y, count);
  low = std::max(low, std::min(y.minCoeff(), first_high));
  high = std::max(low, std::min(y.maxCoeff(), high));
  const double middle = std::clamp(y.mean(), low, high);
  const auto rise = [&](Index i) {
    if (spare_slope == 0 || i + 1 == count) return 0.0;
    return std::min(high - low, spare_slope * (points.position(i + 1) - points.position(i)));
  };

  tree_.reset(low - middle, std::clamp(first_high, low, high) - middle, count);
  for (Index i = 0; i < count; ++i) {
    watch.check_sometimes(i);
    fit[i] = middle + tree_.step(points.weight ? points.weight[i] : 1.0, y[i] - middle, rise(i));
  }
  std::int8_t* tight = tight_.reserve(count);
  double next = fit[count - 1] = std::clamp(fit[count - 1], low, high);
  for (Index i = count - 2; i >= 0; --i) {
    const double least = next - rise(i);
    tight[i] = fit[i] >= next ? -1 : fit[i] <= least && rise(i) < high - low;
    next = fit[i] = std::max(std::min(fit[i], next), std::max(least, low));
  }
}

}  // namespace bregman
