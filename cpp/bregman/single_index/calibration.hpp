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
  struct Candidate {
    Vector log_odds;  // at each bin
    double band, criterion;
  };
  void choose_scale(std::span<const Keyed> sorted, const Weights& weights,
                    CalibrationSettings::Scores kind);
  void bin(std::span<const Keyed> sorted, IndexSpan outcome, const Weights& weights,
           const Watch& watch);
  double loss(const Vector& log_odds, Vector& gradient, Vector& curvature);
  double base_log_odds() const { return std::log(events_.sum() / (weight_ - events_).sum()); }
  Vector centred(const Vector& x) const { return x.array() - weight_.dot(x) / weight_.sum(); }
  Vector rank_positions() const;
  double slope_error(const Vector& centred) const;
  Line fit_line(const Vector& x);
  void fit_bands(const Vector& positions, Values bands, double tolerance, const Watch& watch);
  void average(double sign);

  Sorter sorter_;
  ConvexProjection projection_;
  // For each bin: its mean scaled score, its weight, and the weight of its events.
  Vector x_, weight_, events_;
  Vector gradient_, curvature_;
  Eigen::ArrayXd tail_, probability_;
  std::vector<Candidate> candidates_;
  Result result_;
};

}  // namespace bregman
