#include "bregman/single_index/calibration.hpp"

#include <utility>

#include "bregman/numerics/line_search.hpp"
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
    const double low = least == 0 && above != sorted.end() ? above->key / 2 : 0;
    const double high = greatest == 1 && ones != sorted.begin() ? (1 - (ones - 1)->key) / 2 : 0;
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
  const double resolution = std::clamp(4 * std::cbrt(total), 16.0, 400.0);
  std::vector<double> ends{sorted.front().key, sorted.back().key};
  result_.scale.apply(ends, ends.data());
  const double range = ends[1] - ends[0];
  constexpr Index kAhead = 256;
  double ahead[kAhead];
  Index ahead_start = -kAhead;
  const auto scaled = [&](Index i) {
    if (i >= ahead_start + kAhead) {
      const auto part = sorted.subspan(ahead_start = i, std::min(kAhead, length(sorted) - i));
      std::ranges::transform(part, ahead, &Keyed::key);
      result_.scale.apply({ahead, part.size()}, ahead);
    }
    return ahead[i - ahead_start];
  };
  const double widest = range / resolution, heaviest = total / resolution;
  const Index most = 3 * Index(resolution) + 4;
  x_.setZero(most), weight_.setZero(most), events_.setZero(most);
  Index count = 0;
  double start = 0, x = 0;
  for (Index i = 0; i < length(sorted);) {
    const double score = sorted[i].key, last_x = std::exchange(x, scaled(i));
    double weight = 0, events = 0;
    for (; i < length(sorted) && sorted[i].key == score; ++i) {
      watch.check_sometimes(i);
      prefetch_ahead(sorted, i, outcome);
      weight += weights[sorted[i].item],
          events += weights[sorted[i].item] * outcome[sorted[i].item];
    }
    // A common score, such as a saturated 1, is often unlike its neighbours: it gets its own bin.
    const auto is_full = [&] {
      return x - start > widest || std::max(weight, weight_[count - 1]) >= heaviest * (1 - 1e-9);
    };
    if (count == 0 || (is_full() && x - last_x > 1e-12 * (1 + std::abs(x)) && count < most))
      start = x, ++count;
    weight_[count - 1] += weight, events_[count - 1] += events;
    x_[count - 1] += (x - x_[count - 1]) * (weight / weight_[count - 1]);
  }
  x_.conservativeResize(count), weight_.conservativeResize(count),
      events_.conservativeResize(count);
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
  Line line{base_log_odds(), 0};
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

// Each bin's position by rank alone: the log-odds of the share of the weight below it.
Vector Calibration::rank_positions() const {
  Vector ranks(x_.size());
  const double total = weight_.sum();
  double below = 0;
  for (Index i = 0; i < ranks.size(); below += weight_[i++]) {
    const double share = std::clamp((below + weight_[i] / 2) / total, 1e-15, 1 - 1e-15);
    ranks[i] = std::max(std::log(share / (1 - share)), i > 0 ? ranks[i - 1] + 1e-9 : -kInfinity);
  }
  return ranks;
}

// Of Platt's slope, if the score had no effect.
double Calibration::slope_error(const Vector& centred) const {
  const double total = weight_.sum(), events = events_.sum(), others = (weight_ - events_).sum();
  return std::sqrt(total / (events * others) * total / weight_.dot(centred.cwiseAbs2()));
}

// Bands widen, so each fit is a feasible start for the next. Akaike's criterion counts one
// parameter for each slope that no bound decides.
void Calibration::fit_bands(const Vector& positions, Values bands, double tolerance,
                            const Watch& watch) {
  const Vector x = centred(positions);
  Line line = fit_line(x);
  // The curve must rise even where the data do not, but by less than they could detect.
  if (const double least = std::min(slope_error(x), 1.0) / 4; !(line.slope > least)) {
    line = {base_log_odds(), least};
  }
  Vector fit = line.level + line.slope * x.array();
  for (const double band : bands) {
    double parameters = 2;
    if (band > 1) {
      projection_.solve(
          x.data(), {line.slope / band, line.slope * band},
          [&](const Vector& at, Vector& gradient, Vector& curvature) {
            loss(at, gradient, curvature);
          },
          {tolerance, 50}, true, fit, watch);
      const std::int8_t* tight = projection_.tight();
      for (Index i = 0; i + 1 < x.size(); ++i) parameters += tight[i] == 0;
    }
    candidates_.push_back({fit, band, loss(fit, gradient_, curvature_) + parameters});
  }
}

// Averages the candidates' log-odds, with Akaike's weights flattened to hedge between them.
void Calibration::average(double sign) {
  const double best = std::ranges::min(candidates_, {}, &Candidate::criterion).criterion;
  Vector mean = Vector::Zero(x_.size());
  double votes = 0, log_band = 0;
  for (const Candidate& candidate : candidates_) {
    const double vote = std::exp((best - candidate.criterion) / 2);
    mean += vote * candidate.log_odds, log_band += vote * std::log(candidate.band), votes += vote;
  }
  result_.band = std::exp(log_band / votes);
  mean *= sign / votes;

  // Beyond the data the curve continues at its mean slope, lessened by the band.
  const Index last = x_.size() - 1;
  const double tail = (mean[last] - mean[0]) / (x_[last] - x_[0]) / result_.band;
  result_.log_odds.clear();
  result_.log_odds.add(x_[0] - 1, mean[0] - tail);
  for (Index i = 0; i <= last; ++i) result_.log_odds.add(x_[i], mean[i]);
  result_.log_odds.add(x_[last] + 1, mean[last] + tail);
}

const Calibration::Result& Calibration::fit(Values scores, IndexSpan outcome,
                                            const Weights& weights, IndexSpan rows,
                                            const CalibrationSettings& settings,
                                            const Watch& watch) {
  for (const Index row : rows)
    require(outcome[row] >= 0, "Input y contains NaN or a missing label.");
  const auto sorted =
      sort_rows(sorter_, scores, weights, rows, "Input scores contains NaN or infinity.", watch);
  choose_scale(sorted, weights, settings.scores);
  bin(sorted, outcome, weights, watch);

  const double events = events_.sum(), others = (weight_ - events_).sum();
  if (x_.size() == 1 || events == 0 || others <= 0) {
    const double level = std::log((events + 1) / (others + 1));
    result_.log_odds = {{-1, 1}, {level, level}};
    result_.band = 1;
    return result_;
  }

  // Probabilities are taken to rise with the risk, unless a one-sided 5% test says otherwise.
  const Vector x = centred(x_);
  const bool increasing = settings.increasing.value_or(events_.dot(x) * slope_error(x) >=
                                                       (result_.scale.is_probability ? -1.645 : 0));
  // Platt's smoothed labels keep a separable sample finite. A falling curve is fitted as the rising
  // curve of the other label.
  events_ = events_ * ((events + 1) / (events + 2)) + (weight_ - events_) / (others + 2);
  if (!increasing) events_ = weight_ - events_;

  candidates_.clear();
  if (settings.band) {
    const double band = std::min(*settings.band, kWidestBand);
    fit_bands(x_, {&band, 1}, 1e-12 * (events + others), watch);
  } else {
    // Some scores, such as naive Bayes's, have an order that means more than their spacing does.
    fit_bands(x_, kBands, 1e-2, watch);
    fit_bands(rank_positions(), kBands, 1e-2, watch);
  }
  average(increasing ? 1 : -1);
  return result_;
}

}  // namespace bregman
