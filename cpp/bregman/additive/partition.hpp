// Merging a row of fine bins into a few, by dynamic programming.
#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// A quadratic model of the loss as a function of each fine bin's effect. Bin i's best effects are
// pull.row(i) / curvature[i], and their squares times the curvature are chi-squared statistics.
struct Profile {
  Matrix pull;  // bins by scores
  Vector curvature;

  // What an effect for each bin explains beyond one for all.
  double explained() const;
  Profile reordered(IndexSpan order) const { return {pull(order, Eigen::all), curvature(order)}; }
};

struct PartitionRules {
  Index most_bins;
  double least_mass;
  double cut_price;  // the gain in chi-squared that a cut must bring
};

// The first fine bin of each merged bin but the first, in the partition that explains the most of
// all the profiles together.
Indices best_partition(std::span<const Profile> profiles, const Vector& mass,
                       const PartitionRules& rules);

// What a profile of one score shows beyond doubt.
enum class Trend { kFalling = -1, kFlat, kRising, kBothWays };
Trend clear_trend(const Profile& profile);

}  // namespace bregman
