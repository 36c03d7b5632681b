#pragma once

#include <optional>

#include "bregman/isotonic/projection.hpp"
#include "bregman/isotonic/regression.hpp"
#include "bregman/single_index/score_scale.hpp"

namespace bregman {

struct CalibrationSettings {
  enum class Scores { kAuto, kProbability, kMargin };

  Scores scores = Scores::kAuto;
  std::optional<double> band;  // slopes stay within this factor of Platt's; none means choose
  std::optional<bool> increasing;
};

// Fits log-odds as a function of the scaled score, with its slope held in a band around that of
// Platt's line. A band of 1 is Platt scaling, and a very wide one is isotonic regression.
class Calibration {
 public:
  struct Result {
    ScoreScale scale;
    Curve log_odds;  // its end pieces continue
    double band;
  };

  // `outcome` is 0 or 1, or negative where the label is missing.
  const Result& fit(Values scores, IndexSpan outcome, const Weights& weights, IndexSpan rows,
                    const CalibrationSettings& settings, const Watch& watch);

 private:
  struct Line {
    double level, slope;
  };
  void choose_scale(std::span<const Keyed> sorted, const Weights& weights,
                    CalibrationSettings::Scores kind);
  void bin(std::span<const Keyed> sorted, IndexSpan outcome, const Weights& weights,
           const Watch& watch);
  double loss(const Vector& log_odds, Vector& gradient, Vector& curvature);
  Line fit_line(const Vector& x);

  Sorter sorter_;
  ConvexProjection projection_;
  // For each bin: its mean scaled score, its weight, and the weight of its events.
  Vector x_, weight_, events_;
  Vector gradient_, curvature_;
  Eigen::ArrayXd tail_, probability_;
  Result result_;
};

}  // namespace bregman
