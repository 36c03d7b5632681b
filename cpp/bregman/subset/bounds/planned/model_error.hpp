#pragma once

#include <cmath>

#include "bregman/subset/bounds/planned/region.hpp"

namespace bregman {

// By how much quadratic models' predictions are too high. Much of that belongs to a few groups,
// whose long tails make them gain more or less than any such model says, at every node of a search.
// So each group has a surplus, as a share of its predicted gain, which a Kalman filter follows. The
// filter's only covariance is a part that all groups have in common.
class ModelError {
 public:
  explicit ModelError(Index groups);

  // For a new model, which earlier errors say less about.
  void renew();
  // `distance` is from the model's anchor to the cutoff.
  void learn(const Region& region, double optimum, double distance);

  Values surplus() const { return {surplus_.data(), std::size_t(surplus_.size())}; }
  // Of the errors that plans were left with, as a share of the distance.
  double spread() const { return std::sqrt(variance_); }

 private:
  void learn_spread(double missed);

  Vector surplus_, doubts_;  // the estimates, and the variances of their own parts
  double common_ = 0, common_doubt_;
  double variance_, weight_;
};

}  // namespace bregman
