#include "bregman/calibration/gap_fit.hpp"

namespace bregman {
namespace {

// Bends are tried from nearly none to nearly a logarithm, in units of the usual winning margin.
constexpr double kWidestBend = 81, kBendRatio = 3;
constexpr int kBends = 10;
constexpr double kHopelessLoss = 8;  // this far behind the best, a bend's vote is under 0.04%
// Half of a row is counted as won by the runner-up, so that a sample without an error has a finite
// slope. Smoothing over all classes would be ruled by the widest gaps.
constexpr double kImaginedErrors = 0.5;
constexpr double kSlopeTolerance = 1e-2;  // on the fall in summed log loss that a step promises
constexpr int kMostSlopeSteps = 40;

// Each row's least gap above zero, or zero if all its classes tie.
Vector winning_margins(const ClassTile& gaps) {
  Eigen::ArrayXd least = Eigen::ArrayXd::Constant(gaps.rows(), kInfinity);
  for (const auto column : gaps.colwise()) {
    for (Index i = 0; i < gaps.rows(); i += Pack::kSize) {
      const Pack gap = Pack::load(&column.coeffRef(i));
      min(Pack::load(&least[i]), if_less(0.0, gap, gap, kInfinity)).store(&least[i]);
    }
  }
  return (least < kInfinity).select(least, 0.0);
}

// The part of the loss that is linear in the slope: the summed gaps of the true classes.
double label_gaps(const ClassSample& sample, Index classes, const Watch& watch) {
  double labelled = 0, margins = 0;
  sample.for_each_part(watch, [&](ClassSample::Part part) {
    for (Index i = 0; i < length(part.labels); ++i) {
      labelled += part.weight[i] * part.features(i, part.labels[i]);
    }
    margins += part.weight.dot(winning_margins(part.features.leftCols(classes)));
  });
  return labelled + kImaginedErrors * margins / (sample.total() + 1);
}

// Sums over rows, under the probabilities that a slope gives.
struct GapMoments {
  double log_total = 0, mean = 0, variance = 0;
};

GapMoments gap_moments(const ClassSample& sample, Index classes, double slope, const Watch& watch) {
  GapMoments sums;
  sample.for_each_part(watch, [&](ClassSample::Part part) {
    for (Index i = 0; i < part.features.rows(); i += Pack::kSize) {
      Pack total = 0.0, first = 0.0, second = 0.0;
      for (Index c = 0; c < classes; ++c) {
        const Pack gap = Pack::load(&part.features(i, c)), term = decay(gap * -slope);
        total += term;
        first = fused(term, gap, first);
        second = fused(term * gap, gap, second);
      }
      const Pack weight = Pack::load(part.weight.data() + i), mean = first / total;
      sums.log_total += (weight * log(total)).sum();
      sums.mean += (weight * mean).sum();
      sums.variance += (weight * (second / total - mean * mean)).sum();
    }
  });
  return sums;
}

// Reads the gaps into the second half of the features. Returns the geometric mean winning margin.
double load_gaps(const ClassScores& scores, const ClassSample& sample, const GapScale& scale,
                 const Watch& watch) {
  double logs = 0, total = 0;
  sample.for_each_part(watch, [&](ClassSample::Part part) {
    const ClassTile gaps = part.features.middleCols(scores.classes, scores.classes);
    scale.read_gaps(scores, part.rows, gaps);
    const Vector margins = winning_margins(gaps);
    for (Index i = 0; i < length(part.rows); ++i) {
      if (margins[i] == 0) continue;
      logs += part.weight[i] * std::log(margins[i]);
      total += part.weight[i];
    }
  });
  return total > 0 ? std::exp(logs / total) : 1;
}

}  // namespace

GapScale survey_scores(const ClassScores& scores, const Weights& weights, IndexSpan rows,
                       ScoreKind kind, const Watch& watch) {
  constexpr double kLargestScore = 1e100;  // squares of gaps must not overflow
  double least = kInfinity, greatest = -kInfinity, least_positive = 1, widest = 0;
  for (Index i = 0; i < length(rows); ++i) {
    if (i % kTileRows == 0) watch.check();
    const auto row = Eigen::ArrayXd::Map(scores.row(rows[i]), scores.classes);
    require(row.abs().sum() < kLargestScore,
            "Input scores contains NaN, infinity or a value beyond 1e100.");
    if (weights[rows[i]] == 0) continue;
    const double low = row.minCoeff(), high = row.maxCoeff();
    least = std::min(least, low);
    greatest = std::max(greatest, high);
    widest = std::max(widest, high - low);
    if (low > 0) {
      least_positive = std::min(least_positive, low);
    } else if (least == 0) {
      for (const double p : row) least_positive = std::min(least_positive, p > 0 ? p : 1);
    }
  }
  require(least <= greatest, kNoWeight);
  // A probability of zero, such as a forest's, sits half a step below the least that was seen.
  if (are_probabilities(kind, least, greatest)) {
    return {true, std::max(least_positive / 2, std::numeric_limits<double>::min()), 1, 1};
  }
  require(widest == 0 || widest > 1 / kLargestScore, "The scores differ by less than 1e-100.");
  return {false, 2 * widest, 1, 1};
}

// The best slope makes the expected gaps add up to the observed. The logarithm of their ratio is
// nearly linear in the slope, so this is Newton's method on that, within a bracket.
double fit_slope(const ClassSample& sample, Index classes, GapScale& scale, const Watch& watch) {
  constexpr double kLongestRatio = 8;
  const double observed = label_gaps(sample, classes, watch);
  double low = 0, high = kInfinity;
  for (int step = 0;; ++step) {
    const GapMoments at = gap_moments(sample, classes, scale.slope, watch);
    const double loss = at.log_total + scale.slope * observed, descent = at.mean - observed;
    if (observed == 0) return loss;  // every row is a tie
    (descent > 0 ? low : high) = scale.slope;
    const double promised = descent * descent / (2 * at.variance);
    // Scores that are no better than chance would send the slope to zero.
    const bool is_flat = descent < 0 && -descent * scale.slope < kSlopeTolerance;
    if (is_flat || step == kMostSlopeSteps) return loss;
    const double newton = scale.slope + std::log(at.mean / observed) * at.mean / at.variance;
    const double next = std::clamp(std::isfinite(newton) ? newton : 0.0,
                                   scale.slope / kLongestRatio, scale.slope * kLongestRatio);
    const bool is_inside = next > low && next < high;
    if (promised < kSlopeTolerance) {
      if (is_inside) scale.slope = next;
      return loss - promised;
    }
    scale.slope = is_inside ? next : high < kInfinity ? (low + high) / 2 : 2 * low;
  }
}

// The bend and the slope are geometric means over the bends tried, weighted by their likelihoods.
void fit_bend(const ClassScores& scores, const ClassSample& sample, GapScale& scale,
              const Watch& watch) {
  const Index classes = scores.classes;
  const double margin = load_gaps(scores, sample, scale, watch);
  scale.bend = kWidestBend * margin;
  scale.slope = 2 / margin;
  Eigen::ArrayXd losses(kBends), log_bends(kBends), log_slopes(kBends);
  Index tried = 0;
  do {
    sample.for_each_part(watch, [&](ClassSample::Part part) {
      part.features.leftCols(classes) = part.features.middleCols(classes, classes);
      scale.compress(part.features.leftCols(classes));
    });
    losses[tried] = fit_slope(sample, classes, scale, watch);
    log_bends[tried] = std::log(scale.bend);
    log_slopes[tried] = std::log(scale.slope);
    scale.bend /= kBendRatio;
    ++tried;
  } while (tried < kBends && losses[tried - 1] < losses.head(tried).minCoeff() + kHopelessLoss);

  const Eigen::ArrayXd votes = (losses.head(tried).minCoeff() - losses.head(tried)).exp();
  scale.bend = std::exp((votes * log_bends.head(tried)).sum() / votes.sum());
  scale.slope = std::exp((votes * log_slopes.head(tried)).sum() / votes.sum());
}

}  // namespace bregman
