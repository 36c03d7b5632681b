// The perspective of the ridge, in the separable form that a planner can use.
//
// Let a region's free groups each pay a toll for being used, and refund one toll for each place.
// That never raises an allowed support's objective. The convex hull of "ridge plus toll, unless the
// weights are zero" is slope * |w| up to where it meets that, with slope = sqrt(2 toll / C): a
// group lasso. A charge acts as more toll. Tolls only steer, since any dual point prices the same
// places.
#pragma once

#include <algorithm>
#include <cmath>

#include "bregman/base/types.hpp"

namespace bregman {

// One group's fit under the plain ridge, as if in a single direction.
struct Addition {
  double gain = 0, norm = 0;

  double gradient() const { return 2 * gain / norm; }
  double curvature() const { return gradient() / norm; }
};

// The lasso on one group, with its kink rounded off to a parabola so that L-BFGS can descend on it.
struct Toll {
  Toll(Addition addition, double toll, double ridge) : slope(std::sqrt(2 * toll * ridge)) {
    // A sharper kink would slow the descent, and a rounder one would weaken the bound.
    constexpr double kKinkOverCurvature = 2;
    if (!(addition.norm > 0)) {
      slope = 0;
      return;
    }
    const double excess = std::max(0.0, addition.gradient() - slope);
    const double norm = excess / std::max(addition.curvature() - ridge, kTiny);
    const bool pays_in_full = norm * ridge >= slope;
    gain = pays_in_full ? addition.gain - toll : excess * norm / 2;
    planned_norm = pays_in_full ? addition.norm : norm;
    kink = std::max(kKinkOverCurvature * addition.curvature(), ridge);
  }

  // Its gradient is this times the weights, the plain ridge's included.
  double stiffness(double norm, double ridge) const {
    return slope == 0 ? ridge : norm * kink <= slope ? kink : std::max(slope / norm, ridge);
  }
  // What it adds to the plain ridge: without rounding, as its dual point sees it, and with.
  double dual_excess(double norm, double ridge) const {
    if (norm * ridge >= slope) return slope * slope / (2 * ridge);
    return (stiffness(norm, ridge) - ridge / 2) * norm * norm;
  }
  double excess(double norm, double ridge) const {
    if (slope == 0) return 0;
    return dual_excess(norm, ridge) - std::pow(std::min(slope, kink * norm), 2) / (2 * kink);
  }

  double slope, kink = 0;
  double gain = 0, planned_norm = 0;  // of the addition, under the toll
};

}  // namespace bregman
