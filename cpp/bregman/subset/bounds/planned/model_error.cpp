#include "bregman/subset/bounds/planned/model_error.hpp"

#include <algorithm>

namespace bregman {
namespace {

// Standard deviations that are typical of the log loss: of a group's own surplus, of the common
// one, of the noise that neither explains, and of a first plan's errors.
constexpr double kOwnDoubt = 0.3, kCommonDoubt = 0.02, kNoise = 0.015, kFirstSpread = 0.03;
// The share of its first variance that an estimate regains at each use, since the search moves on.
constexpr double kDrift = 0.004;
// Together these keep every gain positive.
constexpr double kLeastOwn = -0.6, kMostOwn = 3, kMostCommon = 0.3;
constexpr double kFirstWeight = 8, kLongestMemory = 100;  // of the spread, in observations
// One wild error counts as this many spreads, or every later plan would leave too wide a margin.
constexpr double kMostSpreads = 3;

}  // namespace

ModelError::ModelError(Index groups)
    : surplus_(Vector::Zero(groups)),
      doubts_(Vector::Constant(groups, kOwnDoubt * kOwnDoubt)),
      variance_(kFirstSpread * kFirstSpread) {
  renew();
}

// A common part that was kept would drift against the parts of the groups that are seen most.
void ModelError::renew() {
  surplus_.array() -= common_;
  common_ = 0;
  common_doubt_ = kCommonDoubt * kCommonDoubt;
  weight_ = kFirstWeight;
}

void ModelError::learn_spread(double missed) {
  const double widest = kMostSpreads * std::max(spread(), kFirstSpread);
  weight_ = std::min(weight_ + 1, kLongestMemory);
  variance_ += (std::min(missed * missed, widest * widest) - variance_) / weight_;
}

void ModelError::learn(const Region& region, double optimum, double distance) {
  const double missed = (region.expected - optimum) / distance;
  if (!std::isfinite(missed)) return;
  learn_spread(missed);

  double surprise = region.predicted - optimum, total = 0;
  double variance = std::pow(kNoise * distance, 2);
  for (const auto [group, fall] : region.gains) {
    doubts_[group] += kDrift * kOwnDoubt * kOwnDoubt;
    surprise -= surplus_[group] * fall;
    variance += doubts_[group] * fall * fall;
    total += fall;
  }
  common_doubt_ += kDrift * kCommonDoubt * kCommonDoubt;
  variance += common_doubt_ * total * total;
  if (!std::isnormal(variance)) return;

  // Returns how far an estimate moves, and lowers its variance.
  const auto respond = [&](double& doubt, double fall) {
    const double response = doubt * fall / variance;
    doubt -= response * response * variance;
    return response * surprise;
  };
  surplus_.array() -= common_;
  for (const auto [group, fall] : region.gains) {
    const double own = surplus_[group] + respond(doubts_[group], fall);
    surplus_[group] = std::clamp(own, kLeastOwn, kMostOwn);
  }
  common_ = std::clamp(common_ + respond(common_doubt_, total), -kMostCommon, kMostCommon);
  surplus_.array() += common_;
}

}  // namespace bregman
