#include "bregman/isotonic/screening.hpp"

namespace bregman {
namespace {

constexpr Index kShortestChain = 256;  // below this, the passes cost what they save
constexpr Index kLongestGroup = 1024;  // the rounding of its sums grows with its length
constexpr int kMostAttempts = 5;
constexpr double kSumRounding = 1e-13;  // relative to the sum of the sizes of the terms

// A step is freed if its multiplier is within this many typical residuals of zero: under the
// coarse fit, and under a fit of groups. They decide the time, and never the answer.
constexpr double kCoarseDoubt = 1.4;
constexpr double kFineDoubt = 0.8;

// Blocks of the coarse fit. Runs of one sign are about count^(2/3) long.
Index block_size(Index count) { return Index(std::cbrt(double(count))); }

Tightness by_sign(double multiplier, double doubt) {
  return Tightness((multiplier > doubt) - (multiplier < -doubt));
}

}  // namespace

void ScreenedChain::Groups::reserve(Index most) {
  for (Buffer<double>* field : {&y, &weight, &rise, &fit}) field->reserve(most);
  end.reserve(most);
  tight.reserve(most);
  count = 0;
}

void ScreenedChain::Groups::solve(DerivativeTree& tree, const Watch& watch) {
  solve_chain({y.data(), weight.data(), rise.data(), count, range}, tree, fit.data(), tight.data(),
              watch);
}

double ScreenedChain::Groups::rounding() const {
  const double size = std::max(std::abs(range.low), std::abs(range.high));
  const auto targets = Eigen::ArrayXd::Map(y.data(), count);
  return kSumRounding * (Eigen::ArrayXd::Map(weight.data(), count) * (targets.abs() + size)).sum();
}

// The multiplier of the bounds on the first value, which every later one includes. Each step that
// could shrink, or grow, limits it on one side. There is none if rounding has spoilt the fit.
std::optional<double> ScreenedChain::Groups::first_multiplier(double rounding) const {
  const double slack = kSumRounding * (range.high - range.low);
  double least = -kInfinity, most = kInfinity, residuals = 0;
  const auto limit = [&](double step, double longest) {
    least = std::max(least, step > slack ? -residuals : -kInfinity);
    most = std::min(most, step < longest - slack ? -residuals : kInfinity);
  };
  limit(fit[0] - range.low, range.first_high - range.low);
  for (Index k = 0; k < count; ++k) {
    residuals += weight[k] * (fit[k] - y[k]);
    k + 1 < count ? limit(fit[k + 1] - fit[k], rise[k]) : limit(range.high - fit[k], kInfinity);
  }
  if (!(least <= most + rounding)) return {};
  return std::min(std::max(0.0, least), most);
}

// The coarse chain has a point in the middle of each block.
void ScreenedChain::gather_blocks(const Chain& chain, Index size) {
  groups_.count = (chain.count + size - 1) / size;
  groups_.range = chain.range;
  for (Index first = 0; first < chain.count; first += size) {
    const Index k = first / size, count = std::min(size, chain.count - first), half = count / 2;
    const auto weight = Vector::Map(chain.weight + first, count);
    const auto rise = Vector::Map(chain.rise + first, count);
    groups_.end[k] = first + count;
    groups_.weight[k] = weight.sum();
    groups_.y[k] = weight.dot(Vector::Map(chain.y + first, count)) / groups_.weight[k];
    groups_.rise[k] = rise.tail(count - half).sum();
    (k > 0 ? groups_.rise[k - 1] : groups_.range.first_high) += rise.head(half).sum();
  }
  groups_.range.first_high = std::min(groups_.range.first_high, chain.range.high);
}

// Holds the steps whose multipliers under the coarse fit are clearly on one side.
void ScreenedChain::guess_by_blocks(const Chain& chain, const Watch& watch) {
  groups_.reserve(chain.count);
  gather_blocks(chain, block_size(chain.count));
  groups_.solve(tree_, watch);
  double squares = 0;
  for (Index k = 0, first = 0; k < groups_.count; first = groups_.end[k++]) {
    const Index count = groups_.end[k] - first;
    const auto y = Eigen::ArrayXd::Map(chain.y + first, count);
    squares +=
        (Eigen::ArrayXd::Map(chain.weight + first, count) * (groups_.fit[k] - y)).square().sum();
  }
  noise_ = std::sqrt(squares / double(chain.count));
  const double doubt = kCoarseDoubt * noise_;
  double multiplier = groups_.first_multiplier(kInfinity).value_or(0);
  Tightness* held = held_.reserve(chain.count);
  for (Index k = 0, first = 0; k < groups_.count; first = groups_.end[k++]) {
    const double level = groups_.fit[k];
    for (Index i = first, end = groups_.end[k]; i < end; ++i) {
      multiplier += chain.weight[i] * (level - chain.y[i]);
      held[i] = by_sign(multiplier, doubt);
    }
  }
  held[chain.count - 1] = kFree;
}

// A group's value is that of its points, less the held rises before them. Returns whether those
// leave any room.
bool ScreenedChain::gather_groups(const Chain& chain) {
  const Tightness* held = held_.data();
  const double *y = chain.y, *weights = chain.weight, *rise = chain.rise;
  double *values = values_.reserve(chain.count), risen = 0;
  Index k = 0;
  for (Index i = 0; i < chain.count; ++k) {
    double weight = 0, sum = 0;
    Tightness step;
    do {
      step = held[i];
      values[i] = risen;
      weight += weights[i];
      sum += weights[i] * (y[i] - risen);
      risen += rise[i] * double(step == kAtMost);
      ++i;
    } while (step != kFree);
    groups_.y[k] = sum / weight;
    groups_.weight[k] = weight;
    groups_.rise[k] = rise[i - 1];
    groups_.end[k] = i;
  }
  groups_.count = k;
  const double high = chain.range.high - risen;
  groups_.range = {chain.range.low, std::min(chain.range.first_high, high), high};
  return high >= chain.range.low;
}

// The held rises exceed the range. This frees each run of them from both its ends, where the guess
// is least sure, until twice the excess is free.
void ScreenedChain::make_room(const Chain& chain) {
  std::vector<std::pair<Index, Index>> runs;
  for (Index i = 0; i < chain.count; ++i) {
    if (held_[i] != kAtMost) continue;
    if (runs.empty() || runs.back().second + 1 < i) runs.emplace_back(i, i);
    runs.back().second = i;
  }
  double wanted = 2 * (groups_.range.low - groups_.range.high);
  while (wanted > 0 && !runs.empty()) {
    for (auto& [first, last] : runs) {
      wanted -= chain.rise[first] + (first < last ? chain.rise[last] : 0);
      held_[first++] = kFree;
      held_[last--] = kFree;
    }
    std::erase_if(runs, [](auto run) { return run.first > run.second; });
  }
}

// Writes the fit of the groups to values_, and frees the held steps that it leaves in doubt.
// Returns whether it is the answer.
bool ScreenedChain::verify(const Chain& chain, double multiplier, double rounding) {
  const double *y = chain.y, *weights = chain.weight;
  const double doubt = std::max(kFineDoubt * noise_, rounding);
  const Tightness* held = held_.data();
  double* values = values_.data();
  Index* doubtful = doubtful_.reserve(chain.count);
  Index count = 0;
  double least = kInfinity;
  for (Index k = 0, first = 0; k < groups_.count; first = groups_.end[k++]) {
    const double level = groups_.fit[k];
    const Index last = groups_.end[k] - 1;
    for (Index i = first; i < last; ++i) {
      values[i] += level;
      multiplier += weights[i] * (values[i] - y[i]);
      const double margin = multiplier * double(held[i]);
      least = std::min(least, margin);
      doubtful[count] = i;
      count += margin <= doubt;
    }
    values[last] += level;
    multiplier += weights[last] * (values[last] - y[last]);
  }
  for (const Index i : std::span(doubtful, count)) held_[i] = kFree;
  return least > rounding;
}

// For the next chain, so that the free steps do not pile up.
void ScreenedChain::hold_clear_steps(double multiplier) {
  for (Index k = 0; k + 1 < groups_.count; ++k) {
    multiplier += groups_.weight[k] * (groups_.fit[k] - groups_.y[k]);
    held_[groups_.end[k] - 1] = by_sign(multiplier, kFineDoubt * noise_);
  }
}

bool ScreenedChain::solve_by_groups(const Chain& chain, Tightness* tight, const Watch& watch) {
  for (Index i = kLongestGroup; i < chain.count; i += kLongestGroup) held_[i] = kFree;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    watch.check();
    if (!gather_groups(chain)) {
      make_room(chain);
      continue;
    }
    if (2 * groups_.count > chain.count) return false;
    groups_.solve(tree_, watch);
    const double rounding = groups_.rounding();
    const std::optional<double> multiplier = groups_.first_multiplier(rounding);
    if (!multiplier) return false;
    std::copy_n(held_.data(), chain.count, tight);
    if (!verify(chain, *multiplier, rounding)) continue;
    for (Index k = 0; k + 1 < groups_.count; ++k) tight[groups_.end[k] - 1] = groups_.tight[k];
    hold_clear_steps(*multiplier);
    return true;
  }
  return false;
}

void ScreenedChain::solve(const Chain& chain, bool is_like_last, double* fit, Tightness* tight,
                          const Watch& watch) {
  const bool has_guess = is_like_last && solved_count_ == chain.count;
  solved_count_ = 0;
  if (chain.count < kShortestChain) return solve_chain(chain, tree_, fit, tight, watch);
  if (!has_guess) guess_by_blocks(chain, watch);
  if (!solve_by_groups(chain, tight, watch)) return solve_chain(chain, tree_, fit, tight, watch);
  solved_count_ = chain.count;
  Vector::Map(fit, chain.count) =
      Vector::Map(values_.data(), chain.count).cwiseMin(chain.range.high);
}

}  // namespace bregman
