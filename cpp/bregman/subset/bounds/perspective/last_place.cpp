#include "bregman/subset/bounds/perspective/last_place.hpp"

#include <algorithm>

namespace bregman {

void LastPlaceScreen::assemble(const SubsetProblem& problem, const Node& node, IndexSpan added,
                               Matrix& hessian) {
  const FreeCoordinates coordinates(problem.linear.loss);
  problem.list_columns(node.fixed, columns_);
  fixed_columns_ = length(columns_);
  problem.append_columns(added, columns_);
  node.expansion->restrict_to(columns_, positions_, linear_);
  coordinates.from_gradient(linear_, gradient_);
  ridges_.setConstant(length(columns_), problem.linear.penalty.ridge());
  ridges_[0] = intercept_ridge(problem.linear.loss, node.expansion->loss);
  coordinates.assemble(node.expansion->products, positions_, ridges_, hessian);
}

// Returns the expansion's least objective on the fixed groups and those added.
double LastPlaceScreen::minimise(const SubsetProblem& problem, const Node& node, IndexSpan added) {
  assemble(problem, node, added, cholesky_.matrix());
  cholesky_.factor(problem.linear.watch);
  solution_ = -gradient_;
  cholesky_.solve(solution_.data());
  return node.expansion->constant + gradient_.dot(solution_) / 2;
}

// After minimising with nothing added. Each coordinate is taken alone, which is enough for ranking.
void LastPlaceScreen::predict_gains(const SubsetProblem& problem, const Node& node) {
  assemble(problem, node, node.free, hessian_);
  const Index base = solution_.size(), rest = gradient_.size() - base;
  const auto cross = hessian_.bottomLeftCorner(rest, base);
  coupling_ = cross;
  cholesky_.solve_rows(coupling_, problem.linear.watch);
  by_coordinate_ = hessian_.diagonal().tail(rest) - coupling_.cwiseProduct(cross).rowwise().sum();
  by_coordinate_ = (gradient_.tail(rest) + cross.lazyProduct(solution_)).array().square() /
                   (2 * by_coordinate_.array().max(problem.linear.penalty.ridge()));
  const Index count = problem.linear.loss.free_width();
  by_column_ = by_coordinate_.reshaped(count, rest / count).colwise().sum().transpose();
  problem.sum_by_group(node.free, by_column_, 0, gains_);
}

// After minimising with these groups added: a valid bound on adding any one of them.
double LastPlaceScreen::certify(const SubsetProblem& problem, const Node& node, IndexSpan added) {
  FreeCoordinates(problem.linear.loss).to_weights(solution_, weights_);
  node.expansion->certify(problem.linear, columns_, weights_, change_, dual_);
  cut_.assign(problem, added, dual_.constant() + problem.charge(node.fixed), dual_.prices(),
              fixed_columns_);
  return cut_.bound(1);
}

// With the weakest groups that are left, as many as are predicted to gain less than the room.
void LastPlaceScreen::fill_bundle(const SubsetProblem& problem, const Node& node, double base,
                                  double room) {
  bundle_.clear();
  double gain = 0;
  for (auto g = order_.rbegin(); g != order_.rend(); ++g) {
    gain += gains_[*g];
    if (gain > room) break;
    bundle_.push_back(node.free[*g]);
  }
  // Together they may gain more than they do apart.
  while (!bundle_.empty() && !(base - minimise(problem, node, bundle_) <= room)) {
    bundle_.resize(bundle_.size() * 3 / 4);
  }
}

void LastPlaceScreen::run(const SubsetProblem& problem, Node& node, double cutoff,
                          Outcome& outcome) {
  constexpr double kUsableShare = 0.85;  // of the predicted slack; the rest absorbs the error
  const double base = minimise(problem, node, {});
  const double room = kUsableShare * (base + problem.charge(node.fixed) - cutoff);
  if (!(room > 0)) return;
  predict_gains(problem, node);
  if (!gains_.allFinite()) return;
  order_ = first_indices(length(node.free));
  std::ranges::sort(order_, {}, [&](Index g) { return std::pair(-gains_[g], g); });

  while (!order_.empty()) {
    problem.linear.watch.check();
    fill_bundle(problem, node, base, room);
    if (bundle_.empty()) break;
    const double bound = certify(problem, node, bundle_);
    outcome.work += problem.linear.pass_cost(columns_);
    if (!(bound >= cutoff)) break;  // stronger candidates would fare no better
    outcome.close(bound);
    order_.resize(order_.size() - bundle_.size());
  }
  for (Index& g : order_) g = node.free[g];
  node.free = order_;
}

}  // namespace bregman
