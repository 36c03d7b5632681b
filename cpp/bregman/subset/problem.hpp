#pragma once

#include "bregman/linear/problem.hpp"
#include "bregman/subset/constraints.hpp"

namespace bregman {

// The sources of bounds, which are described in bounds/. Only tests ask for one in particular.
enum class BoundChoice { kAuto, kEnumeration, kGradient, kNewton, kPlanned, kLeaps };

struct SubsetSettings {
  LinearSettings fit;
  double gap = 1e-4;
  Index n_best = 1;
  Index max_nodes = std::numeric_limits<Index>::max();
  Index threads = 1;
  double time_limit = kInfinity;
  BoundChoice bounds = BoundChoice::kAuto;
};

// Minimise a linear problem's objective plus the charges, over the supports that are allowed.
struct SubsetProblem {
  // `variable_of` gives the variable that each of the design's features comes from. `spent` is
  // empty, or has each variable's parameters that were chosen from the labels before the fit.
  SubsetProblem(const LinearProblem& linear_problem, const LossChoice& choice,
                const SubsetRules& rules, IndexSpan variable_of, Values spent);

  Index budget() const { return constraints.budget(); }
  const Indices& candidates() const { return constraints.candidates(); }
  double charge(IndexSpan support) const { return constraints.charge(support); }

  // The intercept's column, the included columns, then the support's in its order.
  void list_columns(IndexSpan support, Indices& columns) const;
  void append_columns(IndexSpan groups, Indices& columns) const;

  // Where one of a support's groups starts among list_columns(support), and its number of columns.
  std::pair<Index, Index> rows_of(IndexSpan support, Index at) const;

  // Adds up the entries of `by_column` from `first` on, which follow append_columns(groups).
  void sum_by_group(IndexSpan groups, const Vector& by_column, Index first, Vector& sums) const;

  LinearProblem linear;
  const LossChoice& loss_choice;
  std::vector<Indices> columns_of;  // each group's columns, without the constant ones
  Constraints constraints;
  Indices base_columns;
  Vector variable_charges;
  double null_objective;  // of the intercept alone
  double zero_objective;  // any objective below this is an exact fit, but for rounding
};

}  // namespace bregman
