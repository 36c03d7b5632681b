#pragma once

#include "bregman/base/interrupt.hpp"
#include "bregman/data/input.hpp"

namespace bregman {

// Segment s has log-odds offset_s + slope_s * (pooled log-odds).
struct SegmentEffects {
  Vector offset, slope;
};

// Empirical Bayes. Each segment's offset and log-slope are draws from one normal distribution,
// which is estimated by EM with a Laplace approximation; a segment gets its posterior mode.
SegmentEffects fit_segment_effects(Values pooled, IndexSpan outcome, const Weights& weights,
                                   IndexSpan segment_of, Index segments, const Watch& watch);

}  // namespace bregman
