#pragma once

#include "bregman/calibration/class_sample.hpp"
#include "bregman/calibration/score_kind.hpp"

namespace bregman {

// Checks the scores, and sets the kind and the limit of their scale.
GapScale survey_scores(const ClassScores& scores, const Weights& weights, IndexSpan rows,
                       ScoreKind kind, const Watch& watch);

// Sets the bend, and a slope that suits it. It uses 2 * classes columns of the sample's features.
void fit_bend(const ClassScores& scores, const ClassSample& sample, GapScale& scale,
              const Watch& watch);

// Improves the slope, for a sample whose first columns hold compressed gaps. Returns the log loss.
double fit_slope(const ClassSample& sample, Index classes, GapScale& scale, const Watch& watch);

}  // namespace bregman
