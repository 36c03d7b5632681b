#include "bregman/additive/knots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bregman {
namespace {

constexpr double kTail = 1e-3;       // the share beyond each end knot, where a curve stays level
constexpr double kByDistance = 0.2;  // the share of knots spaced by distance, to reach long tails
// Sums that differ only by rounding must compare alike, or weights would not equal repeated rows.
constexpr double kSlack = 1 - 1e-9;

// The positions of the first and last values outside the tails, or of all if those are the same.
std::pair<Index, Index> without_tails(Values share) {
  Index low = 0, high = length(share) - 1;
  for (double below = share[low]; below < kTail * kSlack;) below += share[++low];
  for (double above = share[high]; above < kTail * kSlack;) above += share[--high];
  return low < high ? std::pair(low, high) : std::pair(Index(0), length(share) - 1);
}

// The share c at which the values, each counted as at most c, fill the pieces with c each. Below it
// there must be more values than pieces.
double share_of_a_piece(Values share, Index pieces) {
  double cap = kInfinity;
  for (Index heavy = -1, before = -2; heavy > before;) {
    before = heavy;
    heavy = 0;
    double light = 0;
    for (const double value : share) {
      heavy += value >= cap;
      light += value < cap ? value : 0;
    }
    if (heavy >= pieces) break;
    cap = light / double(pieces - heavy);
  }
  return cap;
}

// A value that would fill a piece counts as one. It gets a knot, and so do its neighbours, which
// lets its effect differ from theirs.
Indices knot_positions(const Distribution& distribution, Index pieces) {
  const std::vector<double>&values = distribution.values, &share = distribution.share;
  if (values.empty()) return {};
  const auto [low, high] = without_tails(share);
  Indices positions(high - low + 1);
  std::iota(positions.begin(), positions.end(), low);
  if (high - low <= pieces) return positions;

  const double cap = share_of_a_piece(Values(share).subspan(low, high - low + 1), pieces);
  const auto is_heavy = [&](Index i) { return share[i] >= cap * kSlack; };
  positions.assign(1, low);
  double by_rows = std::min(share[low] / cap, 1.0), next = 1;
  for (Index i = low + 1; i < high; ++i) {
    by_rows += std::min(share[i] / cap, 1.0);
    const double by_distance = pieces * ((values[i] - values[low]) / (values[high] - values[low]));
    const double progress = ((1 - kByDistance) * by_rows + kByDistance * by_distance) / kSlack;
    if (progress >= next || is_heavy(i - 1) || is_heavy(i) || is_heavy(i + 1)) {
      positions.push_back(i);
    }
    next = std::floor(progress) + 1;
  }
  positions.push_back(high);
  return positions;
}

// The number in (low, high] with the fewest digits, preferring a last digit of 5.
double roundest_within(double low, double high) {
  constexpr int kExactPowers = 22;  // of ten, in a double
  if (low < 0 && high >= 0) return 0;
  const int largest = int(std::log10(std::max(std::abs(low), std::abs(high))));
  for (int exponent = std::min(largest, kExactPowers); exponent >= -kExactPowers; --exponent) {
    const double power = std::pow(10.0, std::abs(exponent));
    const double top = std::round(exponent < 0 ? high * power : high / power);
    for (const double step : {10, 5, 1}) {
      const double multiple = step * std::floor(top / step);
      for (const double digits : {multiple, multiple - step}) {
        const double candidate = exponent < 0 ? digits / power : digits * power;
        if (candidate > low && candidate <= high) return candidate;
      }
    }
  }
  return high;
}

}  // namespace

Distribution Distribution::of(const Vector& x, const Vector& importance, double blur,
                              Sorter& sorter, const Watch& watch) {
  Keyed* entries = sorter.input(x.size());
  Index count = 0;
  for (Index i = 0; i < x.size(); ++i) {
    if (importance[i] > 0) entries[count++] = {x[i] + 0.0, i};  // adding zero turns -0 into 0
  }
  std::vector<double> values, share;
  const double total = importance.sum();
  for (const auto& [value, row] : sorter.sort(count, watch)) {
    if (values.empty() || value > values.back() + blur * std::abs(values.back())) {
      values.push_back(value);
      share.push_back(0);
    }
    share.back() += importance[row] / total;
  }
  return {std::move(values), std::move(share), blur};
}

std::vector<double> place_knots(const Distribution& distribution, Index pieces) {
  std::vector<double> knots;
  for (const Index i : knot_positions(distribution, pieces))
    knots.push_back(distribution.values[i]);
  return knots;
}

std::vector<double> place_cuts(const Distribution& distribution, Index pieces) {
  const Indices at = knot_positions(distribution, pieces);
  std::vector<double> cuts;
  for (Index j = 1; j < length(at); ++j) {
    const bool exact = at[j] == at[j - 1] + 1 || j + 1 == length(at);
    const Index below = (at[j - 1] + at[j]) / 2, above = exact ? at[j] : (at[j] + at[j + 1]) / 2;
    const double low = distribution.values[below], high = distribution.values[above];
    cuts.push_back(roundest_within(low + distribution.blur * std::abs(low), high));
  }
  return cuts;
}

}  // namespace bregman
