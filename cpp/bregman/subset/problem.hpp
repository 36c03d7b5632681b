#pragma once

#include "bregman/linear/dual_bound.hpp"

namespace bregman {

// Which features may be chosen. A group is a set of features that is chosen whole and counted once.
struct SubsetRules {
  Indices group_of;  // for each feature
  Indices include, exclude;
  Index groups = 0;
  Index k = 0;  // counts the included groups too
};

struct SubsetSettings {
  LinearSettings fit;
  double gap = 1e-4;
  Index n_best = 1;
  Index max_nodes = std::numeric_limits<Index>::max();
  Index threads = 1;
};

// A linear problem restricted to the included groups plus `budget` of the candidates. A "support"
// lists only chosen candidates. More columns never hurt, so every support spends the whole budget.
struct SubsetProblem {
  SubsetProblem(const LinearProblem& linear_problem, const SubsetRules& rules);

  // Marks candidates that repeat an earlier one's column, up to sign.
  void find_twins();

  // The intercept's column, the included columns, then the support's in its order.
  void list_columns(IndexSpan support, Indices& columns) const;
  void append_columns(IndexSpan groups, Indices& columns) const;

  // Where one of a support's groups starts among list_columns(support), and its number of columns.
  std::pair<Index, Index> rows_of(IndexSpan support, Index at) const;

  // Adds up the entries of `by_column` from `first` on, which follow append_columns(groups).
  void sum_by_group(IndexSpan groups, const Vector& by_column, Index first, Vector& sums) const;

  LinearProblem linear;
  std::vector<Indices> columns_of;  // each group's columns, without the constant ones
  Indices base_columns;
  Indices candidates;
  Indices twin_of;  // the first group with the same column, which is usually the group itself
  Index budget;
};

// The dual bound in terms of groups: optimum(fixed + S) >= constant - sum of prices over S.
struct Cut {
  double constant = 0;
  Vector prices;  // for each free group

  // `dual` was evaluated on the fixed columns followed by those of the free groups.
  void assign(const SubsetProblem& problem, IndexSpan free, double dual_constant,
              const Vector& column_prices, Index fixed_columns);

  // The bound over every choice of `budget` free groups.
  double bound(Index budget) const { return constant - largest(budget).head(budget).sum(); }
  // The prices, with the `count` largest first and in falling order.
  const Vector& largest(Index count) const;

 private:
  mutable Vector ranked_;
};

}  // namespace bregman
