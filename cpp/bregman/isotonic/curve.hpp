#pragma once

#include <algorithm>
#include <cmath>

#include "bregman/base/types.hpp"

namespace bregman {

// The last i with sorted[i] <= value, or 0, found without a branch.
inline Index last_at_most(Values sorted, double value) {
  Index first = 0;
  for (Index count = length(sorted); count > 1; count -= count / 2) {
    first += sorted[first + count / 2] <= value ? count / 2 : 0;
  }
  return first;
}

// A piecewise-linear function through (x, y), with x strictly increasing.
struct CurveView {
  Values x, y;

  // Beyond its ends the curve stays level, or continues its end pieces.
  double operator()(double at, bool extrapolate = false) const {
    if (x.size() == 1) return y[0];
    const Index i = last_at_most(x.first(x.size() - 1), at);
    // Working with the share of the piece avoids a slope, which overflows when knots are close.
    const double width = x[i + 1] - x[i];
    const double share = width < kInfinity ? (at - x[i]) / width
                                           : (at / 2 - x[i] / 2) / (x[i + 1] / 2 - x[i] / 2);
    const double value = y[i] + share * (y[i + 1] - y[i]);
    if (extrapolate) return value;
    return share <= 0 ? y[i] : share >= 1 ? y[i + 1] : value;
  }
};

struct Curve {
  std::vector<double> x, y;

  CurveView view() const { return {x, y}; }
  void clear() { x.clear(), y.clear(); }
  void add(double at, double value) { x.push_back(at), y.push_back(value); }
};

}  // namespace bregman
