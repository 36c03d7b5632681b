#include "bregman/subset/last_place.hpp"

#include <algorithm>

namespace bregman {

void LastPlaceScreen::assemble(const SubsetProblem& problem, const Node& node, IndexSpan added,
                               Matrix& hessian) {
  const FreeCoordinates coordinates(problem.linear.loss);
  problem.list_columns(node.fixed, columns_);
  fixed_columns_ = length(columns_);
  problem.append_columns(added, columns_);
  node.model->restrict_to(columns_, positions_, linear_);
  coordinates.from_gradient(linear_, gradient_);
  ridges_.setConstant(length(columns_), problem.linear.penalty.ridge());
  ridges_[0] = intercept_ridge(problem.linear.loss, node.model->loss);
  coordinates.assemble(node.model->products, positions_, ridges_, hessian);
}

// Returns the model's least objective on the fixed groups and those added.
double LastPlaceScreen::minimise(const SubsetProblem& problem, const Node& node, IndexSpan added) {
  assemble(problem, node, added, cholesky_.matrix());
  cholesky_.factor(problem.linear.watch);
  solution_ = -gradient_;
  cholesky_.solve(solution_.data());
  return node.model->constant + gradient_.dot(solution_) / 2;
}

// After minimising with nothing added. Each coordinate is taken alone, which is enough for ranking.
void LastPlaceScreen::predict_gains(const SubsetProblem& problem, const Node& node) {
  assemble(problem, node, node.free, hessian_);
  const Index base = solution_.size(), rest = gradient_.size() - base;
  const auto cross = hessian_.bottomLeftCorner(rest, base);
  cholesky_.solve_rows(coupling_ = cross, problem.linear.watch);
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
  node.model->certify(problem.linear, columns_, weights_, change_, dual_);
  cut_.assign(problem, added, dual_.constant(), dual_.prices(), fixed_columns_);
  return cut_.bound(1);
}

LastPlaceScreen::Result LastPlaceScreen::run(const SubsetProblem& problem, Node& node,
                                             double cutoff) {
  constexpr double kUsableShare =
      0.85;  // of the predicted slack; the rest absorbs the model's error
  Result result{kInfinity, 0};
  const double base = minimise(problem, node, {}), room = kUsableShare * (base - cutoff);
  if (!(room > 0)) return result;
  predict_gains(problem, node);
  if (!gains_.allFinite()) return result;
  order_ = first_indices(length(node.free));
  std::ranges::sort(order_, {}, [&](Index g) { return std::pair(-gains_[g], g); });

  while (!order_.empty()) {
    problem.linear.watch.check();
    bundle_.clear();
    double gain = 0;
    for (auto g = order_.rbegin(); g != order_.rend() && (gain += gains_[*g]) <= room; ++g) {
      bundle_.push_back(node.free[*g]);
    }
    // Together they may gain more than they do apart.
    while (!bundle_.empty() && !(base - minimise(problem, node, bundle_) <= room)) {
      bundle_.resize(bundle_.size() * 3 / 4);
    }
    if (bundle_.empty()) break;
    const double bound = certify(problem, node, bundle_);
    result.work += problem.linear.pass_cost(columns_);
    if (!(bound >= cutoff)) break;  // stronger candidates would fare no better
    result.closed_bound = std::min(result.closed_bound, bound);
    order_.resize(order_.size() - bundle_.size());
  }
  for (Index& g : order_) g = node.free[g];
  node.free = order_;
  return result;
}

}  // namespace bregman
