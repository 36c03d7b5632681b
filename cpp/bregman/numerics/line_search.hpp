#pragma once

#include <algorithm>
#include <cmath>

#include "bregman/base/types.hpp"

namespace bregman {

struct LinePoint {
  double value, slope;
};

// Finds a step, starting from 1 and at most `longest`, that lowers the value and shrinks the slope
// to `flatness` times its start. probe(step) returns a LinePoint, and its last call is always at
// the step returned. Zero means that no step helps.
template <class Probe>
double line_search(LinePoint start, double flatness, double longest, Probe&& probe) {
  // After a few tries any descent will do, and forty shrink a bracket to nothing.
  constexpr int kFussyTries = 4, kMostTries = 40;
  constexpr double kValueNoise = 1e-14;
  // A secant's guess is kept away from a bracket's ends, and is made to overshoot to find one.
  constexpr double kLeastShare = 0.1, kMostShare = 0.8;
  constexpr double kOvershoot = 1.25, kLeastGrowth = 1.3, kMostGrowth = 4;
  double low = 0, low_slope = start.slope, high = kInfinity, high_slope = 0;
  double step = std::min(1.0, longest);
  for (int tries = 0; tries < kMostTries; ++tries) {
    const LinePoint point = probe(step);
    // Near the optimum, values differ by less than their rounding, and only slopes can be trusted.
    const bool lower = point.value <= start.value + kValueNoise * std::abs(start.value);
    const bool flat = std::abs(point.slope) <= -flatness * start.slope;
    if (lower && (flat || (point.slope < 0 && (step >= longest || tries >= kFussyTries))))
      return step;
    if (lower && point.slope < 0) {
      low = step;
      low_slope = point.slope;
    } else {
      high = step;
      high_slope = point.slope > 0 ? point.slope : kInfinity;
    }
    if (high < kInfinity) {
      step = low + (high - low) *
                       std::clamp(low_slope / (low_slope - high_slope), kLeastShare, kMostShare);
    } else {
      const double secant = start.slope / std::min(start.slope - low_slope, -kTiny);
      step = std::min(longest, step * std::clamp(kOvershoot * secant, kLeastGrowth, kMostGrowth));
    }
  }
  probe(low);
  return low;
}

}  // namespace bregman
