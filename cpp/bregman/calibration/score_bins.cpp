#include "bregman/calibration/score_bins.hpp"

#include "bregman/calibration/quantiles.hpp"

namespace bregman {
namespace {

// An isotonic fit has about the cube root of its rows in steps, so four times that loses nothing.
double resolution_for(double total) { return std::clamp(4 * std::cbrt(total), 16.0, 400.0); }

// Scales sorted scores as they are asked for, a vectorised block at a time.
class ScaledScores {
 public:
  ScaledScores(std::span<const Keyed> sorted, const ScoreScale& scale)
      : sorted_(sorted), scale_(scale) {}

  // i must not fall.
  double operator[](Index i) {
    if (i >= first_ + kBlock) {
      first_ = i;
      const auto part = sorted_.subspan(i, std::min(kBlock, length(sorted_) - i));
      std::ranges::transform(part, block_, &Keyed::key);
      scale_.apply({block_, part.size()}, block_);
    }
    return block_[i - first_];
  }

 private:
  static constexpr Index kBlock = 256;
  std::span<const Keyed> sorted_;
  const ScoreScale& scale_;
  Index first_ = -kBlock;
  double block_[kBlock];
};

// The middle of each of some widths that are laid end to end.
Eigen::ArrayXd midpoints(const Eigen::ArrayXd& widths) {
  Eigen::ArrayXd middles(widths.size());
  double below = 0;
  for (Index i = 0; i < widths.size(); ++i) {
    middles[i] = below + widths[i] / 2;
    below += widths[i];
  }
  return middles;
}

// Very uneven weights could round neighbours to a tie.
Vector strictly_rising(Vector positions) {
  constexpr double kLeastStep = 1e-9;
  for (Index i = 1; i < positions.size(); ++i) {
    positions[i] = std::max(positions[i], positions[i - 1] + kLeastStep);
  }
  return positions;
}

}  // namespace

ScoreScale choose_scale(std::span<const Keyed> sorted, const Weights& weights, ScoreKind kind) {
  const double least = sorted.front().key, greatest = sorted.back().key;
  if (are_probabilities(kind, least, greatest)) {
    // A score of exactly 0 or 1, such as a forest's, sits half a step beyond its neighbour.
    constexpr double kNearZero = 1e-305, kNearOne = 5e-17;  // half a step among doubles
    const auto above = std::ranges::upper_bound(sorted, 0.0, {}, &Keyed::key);
    const auto ones = std::ranges::lower_bound(sorted, 1.0, {}, &Keyed::key);
    const double low = least == 0 && above != sorted.end() ? above->key / 2 : 0;
    const double high = greatest >= 1 && ones != sorted.begin() ? (1 - (ones - 1)->key) / 2 : 0;
    return {true, std::max(low, kNearZero), std::max(high, kNearOne)};
  }
  static constexpr double kShares[] = {0.05, 0.5, 0.95};
  const auto at = weighted_quantiles(sorted, [&](Index row) { return weights[row]; }, kShares);
  const double spread = at[2] > at[0] ? at[2] / 2 - at[0] / 2 : greatest / 2 - least / 2;
  return {false, at[1], spread > 0 ? spread : 1};
}

void ScoreBins::assign(std::span<const Keyed> sorted, IndexSpan outcome, const Weights& weights,
                       const ScoreScale& scale, const Watch& watch) {
  constexpr double kWeightRounding = 1e-9, kScoreRounding = 1e-12;
  double total = 0;
  for (const Keyed& entry : sorted) total += weights[entry.item];
  require_usable_total(total);
  std::vector<double> ends{sorted.front().key, sorted.back().key};
  scale.apply(ends, ends.data());
  const double resolution = resolution_for(total), widest = (ends[1] - ends[0]) / resolution;
  const double heaviest = total / resolution * (1 - kWeightRounding);
  const Index most = 3 * Index(resolution) + 4;  // full by width, by weight, or before a heavy one
  for (Vector* field : {&x, &weight, &events}) field->setZero(most);

  ScaledScores scaled(sorted, scale);
  Index last = -1;
  double start = 0, previous = 0;
  for (Index i = 0; i < length(sorted);) {
    const double score = sorted[i].key, at = scaled[i];
    double tied = 0, tied_events = 0;
    for (; i < length(sorted) && sorted[i].key == score; ++i) {
      watch.check_sometimes(i);
      prefetch_ahead(sorted, i, outcome);
      tied += weights[sorted[i].item];
      tied_events += weights[sorted[i].item] * outcome[sorted[i].item];
    }
    // A common score, such as a saturated 1, is often unlike its neighbours: it gets its own bin.
    const auto is_full = [&] {
      return at - start > widest || std::max(tied, weight[last]) >= heaviest;
    };
    const auto is_apart = [&] { return at - previous > kScoreRounding * (1 + std::abs(at)); };
    if (last < 0 || (is_full() && is_apart() && last + 1 < most)) {
      start = at;
      ++last;
    }
    weight[last] += tied;
    events[last] += tied_events;
    x[last] += (at - x[last]) * (tied / weight[last]);
    previous = at;
  }
  for (Vector* field : {&x, &weight, &events}) field->conservativeResize(last + 1);
}

Vector ScoreBins::rank_positions() const {
  constexpr double kLeastShare = 1e-15;
  const Eigen::ArrayXd share =
      midpoints(weight / weight.sum()).max(kLeastShare).min(1 - kLeastShare);
  return strictly_rising((share / (1 - share)).log());
}

Vector ScoreBins::blended_positions() const {
  const Index steps = size() - 1;
  const Eigen::ArrayXd gaps = (x.tail(steps) - x.head(steps)) / (x[steps] - x[0]);
  Eigen::ArrayXd widths(size());
  widths << gaps[0], (gaps.head(steps - 1) + gaps.tail(steps - 1)) / 2, gaps[steps - 1];
  return strictly_rising(midpoints((widths * weight.array() / weight.sum()).sqrt()));
}

}  // namespace bregman
