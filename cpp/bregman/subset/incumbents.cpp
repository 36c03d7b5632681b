#include "bregman/subset/incumbents.hpp"

#include <algorithm>

namespace bregman {

void Incumbents::offer(IndexSpan support, const Fit& fit) {
  // Objectives this close are ties, which go to the earlier columns rather than to rounding.
  constexpr double kTie = 1e-11;
  require(std::isfinite(fit.objective), "The fit overflowed: X, C or the weights are too large.");
  if (fit.objective > threshold() * (1 + kTie)) return;
  Subset subset{{support.begin(), support.end()}, fit.columns, fit.weights, fit.objective};
  std::ranges::sort(subset.support);

  const std::lock_guard lock(mutex_);
  if (!list_.empty() && length(list_[0].support) < budget_) list_.clear();
  if (length(support) < budget_ && !list_.empty()) return;
  const auto known = std::ranges::find(list_, subset.support, &Subset::support);
  if (known != list_.end()) {
    if (known->objective <= subset.objective * (1 + kTie)) return;
    list_.erase(known);
  }
  const auto is_worse = [&](const Subset& other) {
    const bool tied = std::abs(other.objective - subset.objective) <= kTie * subset.objective;
    return tied ? other.support > subset.support : other.objective > subset.objective;
  };
  list_.insert(std::ranges::find_if(list_, is_worse), std::move(subset));
  if (length(list_) > wanted_) list_.pop_back();
  best_ = list_.front().objective;
  if (length(list_) == wanted_ && length(support) == budget_) threshold_ = list_.back().objective;
}

}  // namespace bregman
