#include "bregman/subset/incumbents.hpp"

#include <algorithm>

namespace bregman {
namespace {

// Objectives this close are ties, which go to the earlier columns rather than to rounding.
constexpr double kTiedObjectives = 1e-11;

}  // namespace

void Incumbents::offer(IndexSpan support, const Fit& fit) {
  require(std::isfinite(fit.objective), "The fit overflowed: X, C or the weights are too large.");
  const double charged = fit.objective + problem_.charge(support);
  const double objective = charged <= problem_.zero_objective ? 0 : charged;
  if (objective > threshold() * (1 + kTiedObjectives)) return;
  Subset subset{{support.begin(), support.end()}, fit.columns, fit.weights, objective};
  std::ranges::sort(subset.support);
  const bool dominated = problem_.constraints.is_dominated(support);

  const std::lock_guard lock(mutex_);
  if (dominated && !provisional_) return;
  if (provisional_) list_.clear();
  provisional_ = dominated;
  insert(std::move(subset));
  best_ = list_.front().objective;
  best_penalty_ = problem_.linear.penalty.value(list_.front().weights);
  if (length(list_) == wanted_ && !provisional_) threshold_ = list_.back().objective;
}

Subset Incumbents::best() {
  const std::lock_guard lock(mutex_);
  return list_.front();
}

void Incumbents::insert(Subset subset) {
  const double tie = kTiedObjectives * subset.objective;
  const auto known = std::ranges::find(list_, subset.support, &Subset::support);
  if (known != list_.end()) {
    if (known->objective <= subset.objective + tie) return;
    list_.erase(known);
  }
  const auto is_worse = [&](const Subset& other) {
    const bool tied = std::abs(other.objective - subset.objective) <= tie;
    return tied ? other.support > subset.support : other.objective > subset.objective;
  };
  const auto place = std::ranges::find_if(list_, is_worse);
  list_.insert(place, std::move(subset));
  if (length(list_) > wanted_) list_.pop_back();
}

}  // namespace bregman
