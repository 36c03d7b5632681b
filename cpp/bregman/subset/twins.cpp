#include "bregman/subset/twins.hpp"

#include <algorithm>
#include <random>

namespace bregman {
namespace {

// 1 if two columns are equal, -1 if they are opposite, and otherwise 0.
double orientation(const LinearProblem& linear, Index a, Index b) {
  // This admits only the rounding of standardisation, which the bound's margin covers.
  constexpr double kSquaredTolerance = 1e-28;
  linear.watch.check();
  Vector first(linear.design.rows()), second(linear.design.rows());
  linear.design.copy_column(a, first);
  linear.design.copy_column(b, second);
  const double limit = kSquaredTolerance * first.cwiseAbs2().dot(linear.sample.weight);
  for (const double sign : {1.0, -1.0}) {
    if ((first - sign * second).cwiseAbs2().dot(linear.sample.weight) <= limit) return sign;
  }
  return 0;
}

// Equal columns have equal projections on any direction, so only neighbours need comparing.
Vector random_projections(const LinearProblem& linear, IndexSpan columns) {
  std::minstd_rand random;
  Matrix direction(linear.design.rows(), 1), projection;
  for (Index i = 0; i < direction.rows(); ++i) {
    direction(i) = linear.sample.weight[i] > 0 ? double(random()) / random.max() - 0.5 : 0;
  }
  linear.design.correlate(columns, direction, projection, linear.watch);
  return projection.cwiseAbs();
}

}  // namespace

void find_twins(SubsetProblem& problem) {
  constexpr double kProjectionTolerance = 1e-10;
  const LinearProblem& linear = problem.linear;
  Constraints& constraints = problem.constraints;
  Indices singles = constraints.candidates(), columns;
  std::erase_if(singles, [&](Index group) {
    return problem.columns_of[group].size() != 1 || constraints.charge(group) != 0 ||
           !constraints.conflicts(group).empty();
  });
  problem.append_columns(singles, columns);
  const Vector projection = random_projections(linear, columns);
  Indices order = first_indices(length(singles));
  std::ranges::sort(order, {}, [&](Index j) { return projection[j]; });

  const auto are_twins = [&](Index a, Index b) {
    if (projection[b] - projection[a] > kProjectionTolerance * (1 + projection[b])) return false;
    const double turn = orientation(linear, columns[a], columns[b]);
    return turn != 0 && turn * linear.penalty.sign(columns[a]) == linear.penalty.sign(columns[b]);
  };
  for (Index begin = 0, end = 1; begin < length(order); begin = end++) {
    while (end < length(order) && are_twins(order[begin], order[end])) ++end;
    const Index earliest = singles[*std::min_element(order.begin() + begin, order.begin() + end)];
    for (Index i = begin; i < end; ++i) constraints.set_twin(singles[order[i]], earliest);
  }
}

void prefer_earliest_twins(const SubsetProblem& problem, Subset& subset) {
  const Constraints& constraints = problem.constraints;
  for (Index& group : subset.support) {
    for (Index twin = constraints.twin_of(group); twin < group; ++twin) {
      if (constraints.twin_of(twin) != constraints.twin_of(group)) continue;
      if (std::ranges::count(subset.support, twin)) continue;
      const auto column = std::ranges::find(subset.columns, problem.columns_of[group][0]);
      const Index earlier = problem.columns_of[twin][0];
      const bool opposite = orientation(problem.linear, *column, earlier) < 0;
      if (opposite) subset.weights.row(column - subset.columns.begin()) *= -1;
      *column = earlier;
      group = twin;
    }
  }
  std::ranges::sort(subset.support);
}

}  // namespace bregman
