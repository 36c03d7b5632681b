#pragma once

#include <optional>

#include "bregman/base/types.hpp"

namespace bregman {

struct BregmanTronSettings {
  enum class Target { kLabels, kPrevious };  // what Step 3 projects
  enum class Rate { kAuto, kTheorem, kGiven };
  struct Stability {
    double alpha, beta;
  };
  static constexpr double kLargestSlope = 1e30;  // and its inverse: products of a few stay finite

  Target target = Target::kLabels;
  // One bound for each round; the last serves any later rounds. No min_slopes means automatic.
  std::vector<double> min_slopes, max_slopes;
  Rate rate = Rate::kAuto;
  double given_rate = 0;
  std::optional<Stability> stability;
  bool extend = true;  // whether FIT extends the link to 0 and 1
  Index max_rounds = 0;
  double tolerance = 0;  // on the gradient's norm, relative to the first round's

  void validate() const;

  double min_slope(Index round) const;  // unless it is automatic
  double max_slope(Index round) const;
  // Isotron has no bound, and steps as if it were 1.
  double finite_slope(Index round) const;
  // The least epsilon of Nock and Menon's equation (94), given the round's least slope.
  double theorem_slack(Index round, double least_slope) const;
};

}  // namespace bregman
