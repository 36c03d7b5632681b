#include "bregman/subset/problem.hpp"

#include <algorithm>
#include <random>

namespace bregman {

SubsetProblem::SubsetProblem(const LinearProblem& linear_problem, const SubsetRules& rules)
    : linear(linear_problem),
      columns_of(rules.groups),
      base_columns{0},
      twin_of(first_indices(rules.groups)) {
  for (Index feature = 0; feature < linear.design.features(); ++feature) {
    if (linear.design.is_constant(feature + 1)) continue;
    columns_of[rules.group_of[feature]].push_back(feature + 1);
  }
  append_columns(rules.include, base_columns);
  std::vector<bool> decided(rules.groups);
  for (const Index group : rules.include) decided[group] = true;
  for (const Index group : rules.exclude) decided[group] = true;
  for (Index group = 0; group < rules.groups; ++group) {
    if (!decided[group] && !columns_of[group].empty()) candidates.push_back(group);
  }
  budget = std::clamp<Index>(rules.k - length(rules.include), 0, length(candidates));
}

void SubsetProblem::find_twins() {
  // Equal columns have equal projections on any direction, so only neighbours need comparing.
  const Design& design = linear.design;
  Indices singles = candidates, columns;
  std::erase_if(singles, [&](Index group) { return columns_of[group].size() != 1; });
  append_columns(singles, columns);
  std::minstd_rand random;
  Matrix direction(design.rows(), 1), projection;
  for (Index i = 0; i < design.rows(); ++i) {
    direction(i) = linear.sample.weight[i] > 0 ? double(random()) / random.max() - 0.5 : 0;
  }
  design.correlate(columns, direction, projection, linear.watch);
  projection = projection.cwiseAbs();
  Indices order = first_indices(length(singles));
  std::ranges::sort(order, {}, [&](Index j) { return projection(j); });

  // The tolerance admits only the rounding of standardisation, which the bound's margin covers.
  Vector first(design.rows()), second(design.rows());
  const auto are_equal = [&](Index a, Index b) {
    if (projection(b) - projection(a) > 1e-10 * (1 + projection(b))) return false;
    linear.watch.check();
    design.copy_column(columns[a], first), design.copy_column(columns[b], second);
    const auto distance = [&](double sign) {
      return (first - sign * second).cwiseAbs2().dot(linear.sample.weight);
    };
    return std::min(distance(1), distance(-1)) <=
           1e-28 * first.cwiseAbs2().dot(linear.sample.weight);
  };
  for (Index begin = 0, end = 1; begin < length(order); begin = end++) {
    while (end < length(order) && are_equal(order[begin], order[end])) ++end;
    const Index leader = singles[*std::min_element(order.begin() + begin, order.begin() + end)];
    for (Index i = begin; i < end; ++i) twin_of[singles[order[i]]] = leader;
  }
}

void SubsetProblem::list_columns(IndexSpan support, Indices& columns) const {
  append_columns(support, columns = base_columns);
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

void Cut::assign(const SubsetProblem& problem, IndexSpan free, double dual_constant,
                 const Vector& column_prices, Index fixed_columns) {
  constant = dual_constant - column_prices.head(fixed_columns).sum();
  problem.sum_by_group(free, column_prices, fixed_columns, prices);
}

const Vector& Cut::largest(Index count) const {
  ranked_ = prices;
  std::partial_sort(ranked_.begin(), ranked_.begin() + count, ranked_.end(), std::greater<>());
  return ranked_;
}

}  // namespace bregman
