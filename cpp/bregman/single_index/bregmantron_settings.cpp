#include "bregman/single_index/bregmantron_settings.hpp"

#include <algorithm>

namespace bregman {
namespace {

double for_round(const std::vector<double>& schedule, Index round) {
  return schedule[std::clamp<Index>(round, 0, length(schedule) - 1)];
}

}  // namespace

double BregmanTronSettings::min_slope(Index round) const { return for_round(min_slopes, round); }
double BregmanTronSettings::max_slope(Index round) const { return for_round(max_slopes, round); }

double BregmanTronSettings::finite_slope(Index round) const {
  return max_slope(round) < kInfinity ? max_slope(round) : 1;
}

double BregmanTronSettings::theorem_slack(Index round, double least_slope) const {
  const double steepest = std::max(max_slope(round), max_slope(round - 1));
  const auto [alpha, beta] = stability.value_or(Stability{0, 0});
  return std::max({alpha, beta, steepest / least_slope - 1});
}

void BregmanTronSettings::validate() const {
  require(!max_slopes.empty(), "max_slope needs at least one value.");
  for (Index t = 0; t < std::max(length(min_slopes), length(max_slopes)); ++t) {
    const double most = max_slope(t);
    require(most >= 1 / kLargestSlope && (most <= kLargestSlope || most == kInfinity),
            "max_slope must be between 1e-30 and 1e30, or infinite.");
    if (min_slopes.empty()) continue;
    const double least = min_slope(t);
    require(least >= 0 && least <= std::min(most, kLargestSlope),
            "Slopes must satisfy 0 <= min_slope <= max_slope in every round.");
    require(least > 0 || target == Target::kLabels,
            "target='previous' inverts the link, so it needs a positive min_slope.");
  }
  require(!stability || (stability->alpha >= 0 && stability->alpha < kInfinity &&
                         stability->beta >= 0 && stability->beta <= 1),
          "stability must be (alpha, beta) with a finite alpha >= 0 and beta between 0 and 1.");
  require(rate != Rate::kTheorem || (!min_slopes.empty() && theorem_slack(0, min_slopes[0]) < 1),
          "learning_rate='theorem' needs a nearly linear link: set min_slope above half of "
          "max_slope, and keep stability below 1.");
}

}  // namespace bregman
