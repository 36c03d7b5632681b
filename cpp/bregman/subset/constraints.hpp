#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// What the caller allows. A group is a set of variables that is chosen whole and counted once.
struct SubsetRules {
  Indices group_of;  // for each variable
  Indices include, exclude;
  std::vector<Indices> exclusive;  // at most one group of each
  Index groups = 0;
  Index k = 0;  // counts the included groups too
};

// Which sets of groups a search may choose, and what they are charged. Such a "support" leaves out
// the included groups, holds at most `budget` candidates, and holds no two that conflict.
class Constraints {
 public:
  // Groups that are not `usable` have nothing to fit, and are no candidates.
  Constraints(const SubsetRules& rules, const std::vector<bool>& usable);

  void set_k(Index k);
  void set_charges(Vector of_groups);
  // Twins are interchangeable: swapping them changes neither an objective nor what is allowed.
  void set_twin(Index group, Index earliest) { twin_of_[group] = earliest; }

  const Indices& included() const { return included_; }
  const Indices& candidates() const { return candidates_; }  // sorted
  Index budget() const { return budget_; }
  Index twin_of(Index group) const { return twin_of_[group]; }
  const Indices& conflicts(Index group) const { return conflicts_[group]; }

  double charge(Index group) const { return charges_[group]; }
  double charge(IndexSpan support) const;  // with that of the included groups

  // Whether the support stays free of conflicts when the group joins it.
  bool admits(IndexSpan support, Index group) const;
  bool allows(IndexSpan support) const;
  void remove_conflicts(Index group, Indices& others) const;
  // Whether these groups have no charges and no conflicts with each other, so that more of them
  // are never worse than fewer.
  bool are_plain(IndexSpan groups) const;

  // Whether every support within these groups leaves a place that some other candidate could fill
  // for nothing. The fuller support is at least as good, so these need no bound and are not listed.
  bool is_dominated(IndexSpan groups) const;

 private:
  Indices included_, candidates_, twin_of_;
  std::vector<Indices> conflicts_;
  Vector charges_;
  double included_charge_ = 0;
  Index budget_ = 0;
};

}  // namespace bregman
