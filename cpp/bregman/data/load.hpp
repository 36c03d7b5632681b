#pragma once

#include "bregman/numerics/pack.hpp"

namespace bregman {

inline Pack load_doubles(const double* from) { return Pack::load(from); }

inline Pack load_doubles(const float* from) {
  double lanes[Pack::kSize];
  for (Index lane = 0; lane < Pack::kSize; ++lane) lanes[lane] = from[lane];
  return Pack::load(lanes);
}

}  // namespace bregman
