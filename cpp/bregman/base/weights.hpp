#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// Sample weights. None at all means that every row counts once.
struct Weights {
  Values values;

  double operator[](Index row) const {
    if (values.empty()) return 1.0;
    const double weight = values[row];
    require(weight >= 0 && weight < kInfinity,
            "sample_weight contains NaN, infinity or a negative value.");
    return weight;
  }
};

inline constexpr const char* kNoWeight = "Every sample_weight is zero, so there is nothing to fit.";

}  // namespace bregman
