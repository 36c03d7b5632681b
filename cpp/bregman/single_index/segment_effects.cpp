#include "bregman/single_index/segment_effects.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace bregman {
namespace {

using Pair = Eigen::Vector2d;  // an offset at the pivot, and a log-slope
using Square = Eigen::Matrix2d;

// A segment's log-likelihood to second order about `at`: score . d - d' information d / 2.
struct SegmentModel {
  Pair at = Pair::Zero(), score;
  Square information;

  // The posterior's mean and covariance under a normal prior.
  std::pair<Pair, Square> posterior(const Pair& mean, const Square& precision) const {
    const Square covariance = (information + precision).inverse();
    return {at + covariance * (score + precision * (mean - at)), covariance};
  }
};

}  // namespace

SegmentEffects fit_segment_effects(Values pooled, IndexSpan outcome, const Weights& weights,
                                   IndexSpan segment_of, Index segments, const Watch& watch) {
  constexpr int kRounds = 10, kPriorRounds = 20;
  const auto probability = [](double z) { return 1 / (1 + std::exp(-z)); };
  // Slopes turn about the most informative score, which makes them nearly independent of offsets.
  double pivot = 0, information = 1e-300;
  for (Index i = 0; i < length(pooled); ++i) {
    const double p = probability(pooled[i]), weight = weights[i] * p * (1 - p);
    pivot += weight * pooled[i], information += weight;
  }
  pivot /= information;

  std::vector<SegmentModel> models(segments);
  Vector slope = Vector::Ones(segments);
  Pair mean = Pair::Zero();
  Square spread = Pair(0.1, 0.02).asDiagonal();
  for (int round = 0; round < kRounds; ++round) {
    for (SegmentModel& model : models) model.score.setZero(), model.information.setZero();
    for (Index i = 0; i < length(pooled); ++i) {
      watch.check_sometimes(i);
      SegmentModel& model = models[segment_of[i]];
      const Pair direction(1, slope[segment_of[i]] * (pooled[i] - pivot));
      const double p = probability(pivot + model.at[0] + direction[1]);
      model.score += weights[i] * (outcome[i] - p) * direction;
      model.information += weights[i] * p * (1 - p) * direction * direction.transpose();
    }
    for (int step = 0; step < kPriorRounds; ++step) {
      watch.check();
      const Square precision = spread.inverse();
      Pair sum = Pair::Zero();
      Square squares = Square::Zero();
      for (const SegmentModel& model : models) {
        const auto [effect, covariance] = model.posterior(mean, precision);
        sum += effect;
        squares += covariance + effect * effect.transpose();
      }
      // One imaginary segment at the pooled curve keeps the prior sensible when there are few.
      mean = sum / (segments + 1);
      spread = squares / (segments + 1) - mean * mean.transpose() + 1e-8 * Square::Identity();
    }
    const Square precision = spread.inverse();
    for (Index s = 0; s < segments; ++s) {
      const Pair step = models[s].posterior(mean, precision).first - models[s].at;
      models[s].at += step / std::max({1.0, std::abs(step[0]), 2 * std::abs(step[1])});
      slope[s] = std::exp(models[s].at[1]);
    }
  }
  SegmentEffects effects{Vector(segments), slope};
  for (Index s = 0; s < segments; ++s) effects.offset[s] = models[s].at[0] + pivot * (1 - slope[s]);
  return effects;
}

}  // namespace bregman
