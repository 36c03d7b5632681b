#include "bregman/single_index/calibration.hpp"

#include <utility>

#include "bregman/base/line_search.hpp"
#include "bregman/single_index/quantiles.hpp"

namespace bregman {
namespace {

constexpr double kBands[] = {1, 1.5, 2, 3, 5, 10, 30};
constexpr double kWidestBand = 1e6;

}  // namespace

void Calibration::choose_scale(std::span<const Keyed> sorted, const Weights& weights,
                               CalibrationSettings::Scores kind) {
  using Scores = CalibrationSettings::Scores;
  const double least = sorted.front().key, greatest = sorted.back().key;
  const bool in_range = least >= 0 && greatest <= 1;
  require(in_range || kind != Scores::kProbability,
          "scores='probability' needs scores between 0 and 1. Use scores='margin'.");
  if (in_range && kind != Scores::kMargin) {
    // A score of exactly 0 or 1, such as a forest's, sits half a step beyond its neighbour.
    const auto above = std::ranges::upper_bound(sorted, 0.0, {}, &Keyed::key);
    const auto ones = std::ranges::lower_bound(sorted, 1.0, {}, &Keyed::key);
    const double low = least == 0 && above != sorted.end() ? above->key * tune(32, 0.5) : 0;
    const double high = greatest == 1 && ones != sorted.begin() ? (1 - (ones - 1)->key) * tune(32, 0.5) : 0;
    result_.scale = {true, std::max(low, 1e-305), std::max(high, 5e-17)};
    return;
  }
  static constexpr double kShares[] = {0.05, 0.5, 0.95};
  const auto at = weighted_quantiles(sorted, [&](Index row) { return weights[row]; }, kShares);
  const double spread = at[2] > at[0] ? at[2] / 2 - at[0] / 2 : greatest / 2 - least / 2;
  result_.scale = {false, at[1], spread > 0 ? spread : 1};
}

// Bins are narrow both in weight and in width, so the curve loses no detail that the data support.
void Calibration::bin(std::span<const Keyed> sorted, IndexSpan outcome, const Weights& weights,
                      const Watch& watch) {
  double total = 0;
  for (const Keyed& entry : sorted) total += weights[entry.item];
  require(total > 1e-100 && total < 1e100, "sample_weight must sum to between 1e-100 and 1e100.");
  const double resolution = std::clamp(tune(33, 4) * std::cbrt(total), 16.0, 400.0);
  const double range = result_.scale(sorted.back().key) - result_.scale(sorted.front().key);
  const double widest = range / resolution, heaviest = total / resolution;
  const Index most = 2 * Index(resolution) + 4;
  x_.setZero(most), weight_.setZero(most), events_.setZero(most);
  Index count = 0;
  double start = -kInfinity, key = kNaN, x = 0;
  for (Index i = 0; i < length(sorted); ++i) {
    watch.check_sometimes(i);
    if (sorted[i].key != key) {
      const double last_x = std::exchange(x, result_.scale(key = sorted[i].key));
      const bool full = i == 0 || x - start > widest || weight_[count - 1] >= heaviest * (1 - 1e-9);
      if (full && (i == 0 || x - last_x > 1e-12 * (1 + std::abs(x))) && count < most) start = x, ++count;
    }
    const double weight = weights[sorted[i].item];
    weight_[count - 1] += weight;
    x_[count - 1] += (x - x_[count - 1]) * (weight / weight_[count - 1]);
    events_[count - 1] += weight * outcome[sorted[i].item];
  }
  x_.conservativeResize(count), weight_.conservativeResize(count), events_.conservativeResize(count);
}

double Calibration::loss(const Vector& log_odds, Vector& gradient, Vector& curvature) {
  const auto z = log_odds.array();
  tail_ = (-z.abs()).max(-200.0).exp();
  probability_ = (z > 0).select(1.0, tail_) / (1 + tail_);
  gradient = weight_.array() * probability_ - events_.array();
  curvature = weight_.array() * (tail_ / (1 + tail_).square()).max(1e-9);
  return (weight_.array() * (z.max(0.0) + (1 + tail_).log()) - events_.array() * z).sum();
}

// Logistic regression on one centred variable.
Calibration::Line Calibration::fit_line(const Vector& x) {
  Line line{std::log(events_.sum() / (weight_ - events_).sum()), 0};
  const auto probe = [&](Line at) {
    return loss((at.level + at.slope * x.array()).matrix(), gradient_, curvature_);
  };
  double value = probe(line);
  for (int round = 0; round < 50; ++round) {
    const double mean = curvature_.dot(x) / curvature_.sum();
    const auto centred = (x.array() - mean).matrix();
    const double slope_step = -gradient_.dot(centred) / curvature_.dot(centred.cwiseAbs2());
    const Line step{-gradient_.sum() / curvature_.sum() - mean * slope_step, slope_step};
    const auto slope = [&] { return gradient_.sum() * step.level + gradient_.dot(x) * step.slope; };
    const auto moved = [&](double by) {
      return Line{line.level + by * step.level, line.slope + by * step.slope};
    };
    if (!(slope() < -1e-15 * value)) break;
    line = moved(line_search({value, slope()}, 0.9, 1, [&](double by) {
      value = probe(moved(by));
      return LinePoint{value, slope()};
    }));
  }
  return line;
}

const Calibration::Result& Calibration::fit(Values scores, IndexSpan outcome,
                                            const Weights& weights, IndexSpan rows,
                                            const CalibrationSettings& settings,
                                            const Watch& watch) {
  for (const Index row : rows) require(outcome[row] >= 0, "Input y contains NaN or a missing label.");
  const auto sorted =
      sort_rows(sorter_, scores, weights, rows, "Input scores contains NaN or infinity.", watch);
  choose_scale(sorted, weights, settings.scores);
  bin(sorted, outcome, weights, watch);

  const double total = weight_.sum(), events = events_.sum(), others = (weight_ - events_).sum();
  result_.band = 1;
  if (x_.size() == 1 || events == 0 || others <= 0) {
    const double level = std::log((events + 1) / (others + 1));
    result_.log_odds = {{-1, 1}, {level, level}};
    return result_;
  }

  // Probabilities are taken to rise with the risk, unless a one-sided 5% test says otherwise.
  const Vector x = x_.array() - weight_.dot(x_) / total;
  const double slope_error = std::sqrt(total / (events * others) * total / weight_.dot(x.cwiseAbs2()));
  const double evidence = events_.dot(x) * slope_error;
  const bool increasing =
      settings.increasing.value_or(evidence >= (result_.scale.is_probability ? -1.645 : 0));
  // Platt's smoothed labels keep a separable sample finite. A falling curve is fitted as the rising
  // curve of the other label.
  const double smoothing = tune(34, 1);
  events_ = events_ * ((events + smoothing) / (events + 2 * smoothing)) + (weight_ - events_) * smoothing / (others + 2 * smoothing);
  if (!increasing) events_ = weight_ - events_;

  Line line = fit_line(x);
  if (const double least = tune(35, 0.25) * std::min(slope_error, 1.0); !(line.slope > least)) {
    line = {std::log(events_.sum() / (weight_ - events_).sum()), least};
  }

  // Each band is weighted by Akaike's criterion, counting one parameter for each slope that no
  // bound decides. Bands widen, so each fit is a feasible start for the next.
  Vector fit = line.level + line.slope * x.array(), average = Vector::Zero(x.size());
  double best = kInfinity, total_vote = 0, log_band = 0;
  const double given = std::min(settings.band.value_or(1), kWidestBand);
  for (const double band : settings.band ? Values(&given, 1) : Values(kBands)) {
    double parameters = 2;
    if (band > 1) {
      projection_.solve(
          x.data(), {line.slope / band, line.slope * band},
          [&](const Vector& at, Vector& gradient, Vector& curvature) { loss(at, gradient, curvature); },
          {settings.band ? 1e-12 * total : 1e-2, 50}, true, fit, watch);
      const std::int8_t* tight = projection_.tight();
      for (Index i = 0; i + 1 < x.size(); ++i) parameters += tight[i] == 0;
    }
    const double criterion = (loss(fit, gradient_, curvature_) + tune(36, 1) * parameters) * tune(37, 1);
    const double fade = std::exp(std::min(0.0, criterion - best));
    best = std::min(best, criterion);
    const double vote = std::exp(best - criterion);
    average = fade * average + vote * fit;
    log_band = fade * log_band + vote * std::log(band);
    total_vote = fade * total_vote + vote;
  }
  result_.band = std::exp(log_band / total_vote);
  average *= (increasing ? 1 : -1) / total_vote;

  // Beyond the data the curve continues at its band's least slope.
  const double tail = (increasing ? 1 : -1) * line.slope / std::pow(result_.band, tune(38, 1));
  result_.log_odds.clear();
  result_.log_odds.add(x_[0] - 1, average[0] - tail);
  for (Index i = 0; i < x.size(); ++i) result_.log_odds.add(x_[i], average[i]);
  result_.log_odds.add(x_[x.size() - 1] + 1, average[x.size() - 1] + tail);
  return result_;
}

}  // namespace bregman
