#pragma once

#include <cmath>

#include "bregman/base/types.hpp"

namespace bregman {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// The most that one operation in single precision can be off, as a share of its result.
inline constexpr double kSingleRounding = 0x1p-24;

// The one rounding margin: a sum over `rows` rows is trusted to this share of the sum of its terms'
// magnitudes. Errors in adding grow as the root of the count, and each term has a few of its own.
inline double rounding_share(Index rows) {
  constexpr double kRoundingsInATerm = 16;
  return kEpsilon * (std::sqrt(double(rows)) + kRoundingsInATerm);
}

// Every bound also gives up this share of each of its parts. It covers sums of equal terms, whose
// errors do not cancel, and the intercept times what rounding leaves of the dual variables' sum.
inline constexpr double kBoundSlack = 1e-11;

}  // namespace bregman
