// The targets that isotonic regression accepts: any whose products cannot overflow.
#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

inline constexpr double kLargestTarget = 1e150;
inline constexpr const char* kBadTarget = "Input y contains NaN, infinity or a value beyond 1e150.";
inline constexpr const char* kBadPosition = "Input X contains NaN or infinity.";

inline void check_targets(const double* y, Index count) {
  // The sum of squares is the quick test; it can also overflow when every value is allowed.
  const Eigen::Map<const Eigen::ArrayXd> targets(y, count);
  require(targets.square().sum() <= 1e300 || (targets.abs() <= kLargestTarget).all(), kBadTarget);
}

}  // namespace bregman
