#include "bregman/subset/constraints.hpp"

#include <algorithm>

namespace bregman {

Constraints::Constraints(const SubsetRules& rules, const std::vector<bool>& usable)
    : included_(rules.include),
      twin_of_(first_indices(rules.groups)),
      conflicts_(rules.groups),
      charges_(Vector::Zero(rules.groups)) {
  for (const Indices& rivals : rules.exclusive) {
    for (const Index group : rivals) {
      conflicts_[group].insert(conflicts_[group].end(), rivals.begin(), rivals.end());
      std::erase(conflicts_[group], group);
    }
  }
  for (Indices& rivals : conflicts_) std::ranges::sort(rivals);

  std::vector<bool> open = usable;
  for (const Index group : rules.exclude) open[group] = false;
  for (const Index group : included_) {
    require(admits(included_, group), "include names two variables that exclusive keeps apart.");
    open[group] = false;
  }
  for (Index group = 0; group < rules.groups; ++group) {
    if (open[group] && admits(included_, group)) candidates_.push_back(group);
  }
  set_k(rules.k);
}

void Constraints::set_k(Index k) {
  budget_ = std::min(std::max(k, length(included_)) - length(included_), length(candidates_));
}

void Constraints::set_charges(Vector of_groups) {
  charges_ = std::move(of_groups);
  included_charge_ = 0;
  for (const Index group : included_) included_charge_ += charges_[group];
}

double Constraints::charge(IndexSpan support) const {
  double total = included_charge_;
  for (const Index group : support) total += charges_[group];
  return total;
}

bool Constraints::admits(IndexSpan support, Index group) const {
  const Indices& rivals = conflicts_[group];
  const auto is_rival = [&](Index other) { return std::ranges::binary_search(rivals, other); };
  return rivals.empty() || std::ranges::none_of(support, is_rival);
}

bool Constraints::allows(IndexSpan support) const {
  return length(support) <= budget_ &&
         std::ranges::all_of(support, [&](Index group) { return admits(support, group); });
}

void Constraints::remove_conflicts(Index group, Indices& others) const {
  const Indices& rivals = conflicts_[group];
  if (rivals.empty()) return;
  std::erase_if(others, [&](Index other) { return std::ranges::binary_search(rivals, other); });
}

bool Constraints::are_plain(IndexSpan groups) const {
  return std::ranges::all_of(
      groups, [&](Index group) { return charges_[group] == 0 && admits(groups, group); });
}

bool Constraints::is_dominated(IndexSpan groups) const {
  const auto could_fill = [&](Index other) {
    return charges_[other] == 0 && std::ranges::count(groups, other) == 0 && admits(groups, other);
  };
  return length(groups) < budget_ && std::ranges::any_of(candidates_, could_fill);
}

}  // namespace bregman
