#include "bregman/calibration/segment_effects.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace bregman {
namespace {

using Pair = Eigen::Vector2d;  // an offset at the pivot, and a log-slope
using Square = Eigen::Matrix2d;

double probability(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// A segment's log-likelihood to second order about `at`: score . d - d' information d / 2.
struct SegmentModel {
  Pair at = Pair::Zero(), score = Pair::Zero();
  Square information = Square::Zero();
  double slope = 1;  // exp(at[1])

  void observe(double pivot, double pooled, double outcome, double weight) {
    const Pair direction(1, slope * (pooled - pivot));
    const double p = probability(pivot + at[0] + direction[1]);
    score += weight * (outcome - p) * direction;
    information += weight * p * (1 - p) * direction * direction.transpose();
  }

  // The posterior's mean and covariance under a normal prior.
  std::pair<Pair, Square> posterior(const Pair& mean, const Square& precision) const {
    const Square covariance = (information + precision).inverse();
    return {at + covariance * (score + precision * (mean - at)), covariance};
  }
};

// The normal distribution of the segments' effects.
struct Prior {
  Pair mean = Pair::Zero();
  Square spread = Pair(0.1, 0.02).asDiagonal();  // a first guess: offsets of 0.3, slopes of 15%
};

// Each round reads the rows once. The prior's EM is slow but reads only the segments.
constexpr int kRounds = 10, kPriorRounds = 20;

// Slopes turn about the most informative score, which makes them nearly independent of offsets.
double find_pivot(Values pooled, const Weights& weights) {
  double sum = 0, information = std::numeric_limits<double>::min();
  for (Index i = 0; i < length(pooled); ++i) {
    const double p = probability(pooled[i]), weight = weights[i] * p * (1 - p);
    sum += weight * pooled[i];
    information += weight;
  }
  return sum / information;
}

// One step of EM. An imaginary segment at the pooled curve keeps it sensible when there are few.
Prior improve(const Prior& prior, const std::vector<SegmentModel>& models) {
  constexpr double kLeastVariance = 1e-8;  // keeps the spread invertible
  const Square precision = prior.spread.inverse();
  Pair sum = Pair::Zero();
  Square squares = Square::Zero();
  for (const SegmentModel& model : models) {
    const auto [effect, covariance] = model.posterior(prior.mean, precision);
    sum += effect;
    squares += covariance + effect * effect.transpose();
  }
  const double count = double(models.size() + 1);
  const Pair mean = sum / count;
  return {mean, squares / count - mean * mean.transpose() + kLeastVariance * Square::Identity()};
}

// A Newton step towards each posterior mode, of at most 1 in the offset and 1/2 in the log-slope.
void move_segments(const Prior& prior, std::vector<SegmentModel>& models) {
  const Square precision = prior.spread.inverse();
  for (SegmentModel& model : models) {
    const Pair step = model.posterior(prior.mean, precision).first - model.at;
    model.at += step / std::max({1.0, std::abs(step[0]), 2 * std::abs(step[1])});
    model.slope = std::exp(model.at[1]);
    model.score.setZero();
    model.information.setZero();
  }
}

}  // namespace

SegmentEffects fit_segment_effects(Values pooled, IndexSpan outcome, const Weights& weights,
                                   IndexSpan segment_of, Index segments, const Watch& watch) {
  const double pivot = find_pivot(pooled, weights);
  std::vector<SegmentModel> models(segments);
  Prior prior;
  for (int round = 0; round < kRounds; ++round) {
    for (Index i = 0; i < length(pooled); ++i) {
      watch.check_sometimes(i);
      models[segment_of[i]].observe(pivot, pooled[i], double(outcome[i]), weights[i]);
    }
    for (int step = 0; step < kPriorRounds; ++step) {
      watch.check();
      prior = improve(prior, models);
    }
    move_segments(prior, models);
  }
  SegmentEffects effects{Vector(segments), Vector(segments)};
  for (Index s = 0; s < segments; ++s) {
    effects.slope[s] = models[s].slope;
    effects.offset[s] = models[s].at[0] + pivot * (1 - models[s].slope);
  }
  return effects;
}

}  // namespace bregman
