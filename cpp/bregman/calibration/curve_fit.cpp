#include "bregman/calibration/curve_fit.hpp"

#include "bregman/numerics/line_search.hpp"

namespace bregman {
namespace {

// These are our own choices, made on held-out scores of four kinds of model on thirty tables.
constexpr double kParameterCost = 1.25;  // in summed log loss; Akaike's is 1
constexpr double kBandVoteScale = 3;     // a vote falls by a factor e for this much; Akaike's is 1
constexpr double kVoteTolerance = 1e-2;  // a fit this near its optimum has the same vote

constexpr double kWidestBand = 1e6;  // stands for infinity, and keeps the curve strictly rising
constexpr double kExactTolerance = 1e-12;  // for each row, when the caller gives the band
constexpr int kMostCurveSteps = 50;

// log(sum over columns of exp(terms)), for each row.
Eigen::ArrayXd log_sum_exp(const Eigen::ArrayXXd& terms) {
  const Eigen::ArrayXd top = terms.rowwise().maxCoeff();
  return top + (terms.colwise() - top).exp().rowwise().sum().log();
}

}  // namespace

double CurveCalibration::loss(const Vector& log_odds, Vector& gradient, Vector& curvature) {
  // Floors that keep products clear of subnormal numbers, and Newton's steps finite.
  constexpr double kLeastLog = -200, kLeastCurvature = 1e-9;
  const auto z = log_odds.array();
  const auto weight = bins_.weight.array(), events = bins_.events.array();
  tail_ = (-z.abs()).max(kLeastLog).exp();
  probability_ = (z > 0).select(1.0, tail_) / (1 + tail_);
  gradient = weight * probability_ - events;
  curvature = weight * (tail_ / (1 + tail_).square()).max(kLeastCurvature);
  return (weight * (z.max(0.0) + (1 + tail_).log()) - events * z).sum();
}

// Of Platt's slope, if the score had no effect.
double CurveCalibration::slope_error(const Vector& centred) const {
  const double total = bins_.weight.sum(), events = bins_.events.sum();
  return std::sqrt(total / (events * bins_.others()) * total /
                   bins_.weight.dot(centred.cwiseAbs2()));
}

// Probabilities are taken to rise with the risk, unless a one-sided 5% test says otherwise.
bool CurveCalibration::rises() const {
  constexpr double kFivePercent = -1.645;
  const Vector x = bins_.centred(bins_.x);
  return bins_.events.dot(x) * slope_error(x) >= (result_.scale.is_probability ? kFivePercent : 0);
}

// Platt's smoothed labels keep a separable sample finite. A falling curve is fitted as the rising
// curve of the other label.
void CurveCalibration::smooth_labels(bool increasing) {
  const double events = bins_.events.sum(), others = bins_.others();
  bins_.events =
      bins_.events * ((events + 1) / (events + 2)) + (bins_.weight - bins_.events) / (others + 2);
  if (!increasing) bins_.events = bins_.weight - bins_.events;
}

// Logistic regression on one centred variable.
CurveCalibration::Line CurveCalibration::fit_line(const Vector& x) {
  constexpr double kRounding = 1e-15;
  Line line{base_log_odds(), 0};
  const auto probe = [&](Line at) {
    return loss((at.level + at.slope * x.array()).matrix(), gradient_, curvature_);
  };
  double value = probe(line);
  for (int round = 0; round < kMostCurveSteps; ++round) {
    const double mean = curvature_.dot(x) / curvature_.sum();
    const auto centred = (x.array() - mean).matrix();
    const double slope_step = -gradient_.dot(centred) / curvature_.dot(centred.cwiseAbs2());
    const Line step{-gradient_.sum() / curvature_.sum() - mean * slope_step, slope_step};
    const auto slope = [&] { return gradient_.sum() * step.level + gradient_.dot(x) * step.slope; };
    const auto moved = [&](double by) {
      return Line{line.level + by * step.level, line.slope + by * step.slope};
    };
    if (!(slope() < -kRounding * value)) break;
    constexpr double kFlatness = 0.9;  // any Newton step that descends will do
    line = moved(line_search({value, slope()}, kFlatness, 1, [&](double by) {
      value = probe(moved(by));
      return LinePoint{value, slope()};
    }));
  }
  return line;
}

// Bands widen, so each fit is a feasible start for the next. The criterion counts one parameter for
// each slope that no bound decides.
void CurveCalibration::fit_bands(const Vector& positions, std::span<const Band> bands,
                                 double tolerance, const Watch& watch) {
  const Vector x = bins_.centred(positions);
  Line line = fit_line(x);
  // The curve must rise even where the data do not, but by less than they could detect.
  const double least_slope = std::min(slope_error(x), 1.0) / 4;
  if (!(line.slope > least_slope)) line = {base_log_odds(), least_slope};
  const SeparableDerivatives derivatives =
      [&](const Vector& at, Vector& gradient, Vector& curvature) { loss(at, gradient, curvature); };
  Vector fit = line.level + line.slope * x.array();
  for (const Band band : bands) {
    double parameters = 2;
    if (band.flatter > 1) {
      projection_.solve(x.data(), {line.slope / band.flatter, line.slope * band.steeper},
                        derivatives, {tolerance, kMostCurveSteps}, true, fit, watch);
      parameters +=
          double(std::count(projection_.tight(), projection_.tight() + x.size() - 1, kFree));
    }
    const double criterion = loss(fit, gradient_, curvature_) + kParameterCost * parameters;
    candidates_.push_back({fit, band.flatter, criterion});
  }
}

// The log-odds of the candidates' mean probability. In the tails, where data are few, that hedges
// better than their mean log-odds would.
Vector CurveCalibration::average() {
  const double best = std::ranges::min(candidates_, {}, &Candidate::criterion).criterion;
  Eigen::ArrayXXd events(bins_.size(), length(candidates_)), others = events;
  double votes = 0, log_band = 0;
  for (Index k = 0; k < length(candidates_); ++k) {
    const auto z = candidates_[k].log_odds.array();
    const double log_vote = (best - candidates_[k].criterion) / kBandVoteScale;
    others.col(k) = log_vote - z.max(0.0) - (1 + (-z.abs()).exp()).log();
    events.col(k) = others.col(k) + z;
    log_band += std::exp(log_vote) * std::log(candidates_[k].band);
    votes += std::exp(log_vote);
  }
  result_.band = std::exp(log_band / votes);
  return log_sum_exp(events) - log_sum_exp(others);
}

// Beyond the data the curve continues at its mean slope, lessened by the band.
void CurveCalibration::write_curve(const Vector& log_odds) {
  const Vector& x = bins_.x;
  const Index last = x.size() - 1;
  const double tail = (log_odds[last] - log_odds[0]) / (x[last] - x[0]) / result_.band;
  result_.log_odds.clear();
  result_.log_odds.add(x[0] - 1, log_odds[0] - tail);
  for (Index i = 0; i <= last; ++i) result_.log_odds.add(x[i], log_odds[i]);
  result_.log_odds.add(x[last] + 1, log_odds[last] + tail);
}

const CurveCalibration::Result& CurveCalibration::fit(Values scores, IndexSpan outcome,
                                                      const Weights& weights, IndexSpan rows,
                                                      const CurveSettings& settings,
                                                      const Watch& watch) {
  for (const Index row : rows) require(outcome[row] >= 0, kMissingLabel);
  const auto sorted =
      sort_rows(sorter_, scores, weights, rows, "Input scores contains NaN or infinity.", watch);
  result_.scale = choose_scale(sorted, weights, settings.scores);
  bins_.assign(sorted, outcome, weights, result_.scale, watch);

  const double events = bins_.events.sum(), others = bins_.others();
  if (bins_.size() == 1 || events == 0 || others <= 0) {
    const double level = std::log((events + 1) / (others + 1));
    result_.log_odds = {{-1, 1}, {level, level}};
    result_.band = 1;
    return result_;
  }

  const bool increasing = settings.increasing.value_or(rises());
  smooth_labels(increasing);
  candidates_.clear();
  if (settings.band) {
    const double factor = std::min(*settings.band, kWidestBand);
    const Band band[] = {{factor, factor}};
    fit_bands(bins_.x, band, kExactTolerance * (events + others), watch);
  } else {
    // Noise makes jumps more readily than plateaus, so steeper is flatter to the power 0.6.
    static constexpr Band kBands[] = {{1, 1}, {2, 1.5}, {4, 2.3}, {10, 4}, {40, 9}};
    // Some scores, such as naive Bayes's, have an order that means more than their spacing does.
    for (const Vector& positions : {bins_.x, bins_.rank_positions(), bins_.blended_positions()}) {
      fit_bands(positions, kBands, kVoteTolerance, watch);
    }
  }
  write_curve((increasing ? 1 : -1) * average());
  return result_;
}

}  // namespace bregman
