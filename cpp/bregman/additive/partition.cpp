#include "bregman/additive/partition.hpp"

#include <algorithm>

namespace bregman {
namespace {

// gain(first, end) is what one common effect on the fine bins from `first` to `end` explains.
Matrix gains_of(std::span<const Profile> profiles, const Vector& mass, double least_mass) {
  const Index count = mass.size();
  Matrix gain = Matrix::Zero(count + 1, count + 1);
  for (Index first = 0; first < count; ++first) {
    for (const Profile& profile : profiles) {
      Vector pull = Vector::Zero(profile.pull.cols());
      double curvature = 0;
      for (Index last = first; last < count; ++last) {
        pull += profile.pull.row(last).transpose();
        curvature += profile.curvature[last];
        if (curvature > 0) gain(first, last + 1) += pull.squaredNorm() / curvature;
      }
    }
    double held = 0;
    for (Index last = first; last < count; ++last) {
      held += mass[last];
      if (held < least_mass) gain(first, last + 1) = -kInfinity;
    }
  }
  return gain;
}

}  // namespace

double Profile::explained() const {
  constexpr double kLeast = std::numeric_limits<double>::min();
  const double apart = pull.rowwise().squaredNorm().cwiseQuotient(curvature.cwiseMax(kLeast)).sum();
  return apart - pull.colwise().sum().squaredNorm() / std::max(curvature.sum(), kLeast);
}

Indices best_partition(std::span<const Profile> profiles, const Vector& mass,
                       const PartitionRules& rules) {
  // Partitions that differ only by rounding must compare alike, whatever the order of the rows.
  constexpr double kTie = 1e-6;
  const Index count = mass.size();
  const Matrix gain = gains_of(profiles, mass, rules.least_mass);
  // best(end, cuts) covers the bins before `end`, and its last merged bin starts at start(...).
  Matrix best = Matrix::Constant(count + 1, rules.most_bins, -kInfinity);
  Eigen::MatrixX<Index> start(count + 1, rules.most_bins);
  best.col(0) = gain.row(0).transpose();
  Index chosen = 0;
  for (Index cuts = 1; cuts < rules.most_bins; ++cuts) {
    for (Index end = 2; end <= count; ++end) {
      for (Index first = 1; first < end; ++first) {
        const double total = best(first, cuts - 1) + gain(first, end) - rules.cut_price;
        if (!(total > best(end, cuts) + kTie)) continue;
        best(end, cuts) = total;
        start(end, cuts) = first;
      }
    }
    if (best(count, cuts) > best(count, chosen)) chosen = cuts;
  }
  Indices starts(chosen);
  for (Index end = count; chosen > 0; --chosen) {
    end = start(end, chosen);
    starts[chosen - 1] = end;
  }
  return starts;
}

Trend clear_trend(const Profile& profile) {
  // Noise gains this much from the best of some dozens of cuts in about one variable of a hundred.
  constexpr PartitionRules kBeyondDoubt{.most_bins = 8, .least_mass = 0, .cut_price = 12};
  Indices starts = best_partition({&profile, 1}, profile.curvature, kBeyondDoubt);
  starts.insert(starts.begin(), 0);
  starts.push_back(profile.curvature.size());
  const auto effect = [&](Index bin) {
    const Index first = starts[bin], count = starts[bin + 1] - first;
    return profile.pull.middleRows(first, count).sum() /
           profile.curvature.segment(first, count).sum();
  };
  bool rises = false, falls = false;
  for (Index bin = 1; bin + 1 < length(starts); ++bin) {
    (effect(bin) > effect(bin - 1) ? rises : falls) = true;
  }
  return rises && falls ? Trend::kBothWays : Trend(int(rises) - int(falls));
}

}  // namespace bregman
