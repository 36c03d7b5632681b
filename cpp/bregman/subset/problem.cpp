#include "bregman/subset/problem.hpp"

#include "bregman/linear/solver.hpp"
#include "bregman/numerics/rounding.hpp"
#include "bregman/subset/charges.hpp"

namespace bregman {
namespace {

// The columns that vary, sorted into `count` lists by the owner of their feature.
template <class Owner>
std::vector<Indices> sort_columns(const Design& design, Index count, Owner owner_of) {
  std::vector<Indices> columns(count);
  for (Index feature = 0; feature < design.features(); ++feature) {
    if (!design.is_constant(feature + 1)) columns[owner_of(feature)].push_back(feature + 1);
  }
  return columns;
}

std::vector<bool> have_columns(const std::vector<Indices>& columns_of) {
  std::vector<bool> usable;
  for (const Indices& columns : columns_of) usable.push_back(!columns.empty());
  return usable;
}

// What is left of the objective when a numeric target is fitted to its last digits.
double objective_of_rounding(const LinearProblem& linear, double null_objective) {
  constexpr double kTargetError = 8 * kEpsilon, kSolverError = 1e-12;
  if (linear.sample.target.size() == 0) return 0;
  const auto y = linear.sample.target.array();
  const auto weight = linear.sample.weight.array();
  const double size = linear.loss.is_quadratic() ? (weight * y * y).sum() : (weight * y).sum();
  return kTargetError * kTargetError * size + kSolverError * kSolverError * null_objective;
}

}  // namespace

SubsetProblem::SubsetProblem(const LinearProblem& linear_problem, const LossChoice& choice,
                             const SubsetRules& rules, IndexSpan variable_of, Values spent)
    : linear(linear_problem),
      loss_choice(choice),
      columns_of(sort_columns(linear.design, rules.groups,
                              [&](Index j) { return rules.group_of[variable_of[j]]; })),
      constraints(rules, have_columns(columns_of)),
      base_columns{0} {
  append_columns(constraints.included(), base_columns);

  Fit null_fit;
  null_fit.start(linear, {0});
  // Only under a link is the first intercept a mere guess.
  if (choice.link) LinearSolver().solve(linear, {}, null_fit);
  null_objective = null_fit.objective;
  zero_objective = objective_of_rounding(linear, null_objective);

  const auto by_variable =
      sort_columns(linear.design, length(rules.group_of), [&](Index j) { return variable_of[j]; });
  Indices allowed_columns;
  list_columns(candidates(), allowed_columns);
  variable_charges = compute_charges(linear, null_fit, by_variable, spent, allowed_columns);
  Vector group_charges = Vector::Zero(rules.groups);
  for (Index v = 0; v < variable_charges.size(); ++v) {
    group_charges[rules.group_of[v]] += variable_charges[v];
  }
  constraints.set_charges(std::move(group_charges));
}

void SubsetProblem::list_columns(IndexSpan support, Indices& columns) const {
  columns = base_columns;
  append_columns(support, columns);
}

void SubsetProblem::append_columns(IndexSpan groups, Indices& columns) const {
  for (const Index group : groups) {
    for (const Index column : columns_of[group]) columns.push_back(column);
  }
}

std::pair<Index, Index> SubsetProblem::rows_of(IndexSpan support, Index at) const {
  Index first = length(base_columns);
  for (const Index group : support.first(at)) first += length(columns_of[group]);
  return {first, length(columns_of[support[at]])};
}

void SubsetProblem::sum_by_group(IndexSpan groups, const Vector& by_column, Index first,
                                 Vector& sums) const {
  sums = by_column.segment(first, length(groups));
  if (first + length(groups) == by_column.size()) return;  // one column each
  for (Index g = 0; g < length(groups); ++g) {
    const Index count = length(columns_of[groups[g]]);
    sums[g] = by_column.segment(first, count).sum();
    first += count;
  }
}

}  // namespace bregman
