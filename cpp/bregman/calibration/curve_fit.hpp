#pragma once

#include <optional>

#include "bregman/calibration/score_bins.hpp"
#include "bregman/isotonic/curve.hpp"
#include "bregman/isotonic/projection.hpp"

namespace bregman {

struct CurveSettings {
  ScoreKind scores = ScoreKind::kAuto;
  std::optional<double> band;  // slopes stay within this factor of Platt's; none means choose
  std::optional<bool> increasing;
};

// Fits log-odds as a function of the scaled score, with its slope held in a band around that of
// Platt's line. A band of 1 is Platt scaling, and a very wide one is isotonic regression.
class CurveCalibration {
 public:
  struct Result {
    ScoreScale scale;
    Curve log_odds;  // its end pieces continue
    double band;
  };

  // `outcome` is 0 or 1, or negative where the label is missing.
  const Result& fit(Values scores, IndexSpan outcome, const Weights& weights, IndexSpan rows,
                    const CurveSettings& settings, const Watch& watch);

 private:
  struct Line {
    double level, slope;
  };
  struct Band {
    double flatter, steeper;  // the factors by which a slope may differ from the line's
  };
  struct Candidate {
    Vector log_odds;  // at each bin
    double band, criterion;
  };
  double loss(const Vector& log_odds, Vector& gradient, Vector& curvature);
  double base_log_odds() const { return std::log(bins_.events.sum() / bins_.others()); }
  double slope_error(const Vector& centred) const;
  bool rises() const;
  void smooth_labels(bool increasing);
  Line fit_line(const Vector& x);
  void fit_bands(const Vector& positions, std::span<const Band> bands, double tolerance,
                 const Watch& watch);
  Vector average();
  void write_curve(const Vector& log_odds);

  Sorter sorter_;
  ConvexProjection projection_;
  ScoreBins bins_;
  Vector gradient_, curvature_;
  Eigen::ArrayXd tail_, probability_;
  std::vector<Candidate> candidates_;
  Result result_;
};

}  // namespace bregman
