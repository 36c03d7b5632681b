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
    return x.size() == 1 ? y[0]
                         : on_piece(last_at_most(x.first(x.size() - 1), at), at, extrapolate);
  }

  // The same for many points. Their searches advance together, so that none waits on its own loads.
  void evaluate(Values at, bool extrapolate, double* out) const {
    constexpr Index kTogether = 8;
    Index i = 0;
    for (; i + kTogether <= length(at) && x.size() > 1; i += kTogether) {
      Index piece[kTogether] = {};
      for (Index count = length(x) - 1; count > 1; count -= count / 2) {
#pragma GCC unroll 8
        for (Index t = 0; t < kTogether; ++t)
          piece[t] += -Index(at[i + t] >= x[piece[t] + count / 2]) & (count / 2);
      }
      for (Index t = 0; t < kTogether; ++t) out[i + t] = on_piece(piece[t], at[i + t], extrapolate);
    }
    for (; i < length(at); ++i) out[i] = (*this)(at[i], extrapolate);
  }

  double on_piece(Index i, double at, bool extrapolate) const {
    // Working with the share of the piece avoids a slope, which overflows when knots are close.
    const double width = x[i + 1] - x[i];
    const double share =
        width < kInfinity ? (at - x[i]) / width : (at / 2 - x[i] / 2) / (x[i + 1] / 2 - x[i] / 2);
    const double value = y[i] + share * (y[i + 1] - y[i]);
    if (extrapolate) return value;
    return share <= 0 ? y[i] : share >= 1 ? y[i + 1] : value;
  }
};

struct Curve {
  std::vector<double> x, y;

  CurveView view() const { return {x, y}; }
  void clear() {
    x.clear();
    y.clear();
  }
  void add(double at, double value) {
    x.push_back(at);
    y.push_back(value);
  }
};

}  // namespace bregman
