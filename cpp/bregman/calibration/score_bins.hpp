#pragma once

#include "bregman/calibration/score_kind.hpp"
#include "bregman/calibration/score_scale.hpp"
#include "bregman/numerics/sort.hpp"

namespace bregman {

ScoreScale choose_scale(std::span<const Keyed> sorted, const Weights& weights, ScoreKind kind);

// Bins are narrow both in weight and in width, so a curve loses no detail that the data support.
struct ScoreBins {
  // For each bin: its mean scaled score, its weight, and the weight of its events.
  Vector x, weight, events;

  void assign(std::span<const Keyed> sorted, IndexSpan outcome, const Weights& weights,
              const ScoreScale& scale, const Watch& watch);

  Index size() const { return x.size(); }
  double others() const { return (weight - events).sum(); }
  Vector centred(const Vector& at) const { return at.array() - weight.dot(at) / weight.sum(); }

  // Other strictly rising positions for the bins. By rank alone, each is at the log-odds of the
  // share of the weight below it. Blended, its width is the geometric mean of its width in score
  // and its weight.
  Vector rank_positions() const;
  Vector blended_positions() const;
};

}  // namespace bregman
