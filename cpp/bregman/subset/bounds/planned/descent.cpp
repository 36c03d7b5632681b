#include "bregman/subset/bounds/planned/descent.hpp"

namespace bregman {
namespace {

// Adds the gradient of stiffness * squared_norm / 2, on some of the free coordinates.
void add_spring(Index count, double stiffness, Index first, Index size, const Vector& weights,
                Vector& gradient) {
  for (Index begin = first; begin < first + size; begin += count) {
    const double mean = count > 1 ? weights.segment(begin, count).sum() / double(count + 1) : 0;
    for (Index j = begin; j < begin + count; ++j) gradient[j] += stiffness * (weights[j] - mean);
  }
}

}  // namespace

ModelHessian tile_hessian(const LinearProblem& linear, const Tiles& tiles, IndexSpan columns,
                          std::span<Probe* const> at, Index thinning) {
  constexpr double kDamping = 64 * kSingleRounding;
  constexpr double kLeastOnIntercept = 1e-6;  // of the typical curvature, for a link that is level
  Matrix products;
  tiles.products(columns, at, thinning, products);
  ModelHessian hessian(linear, columns, products);
  auto diagonal = hessian.matrix.diagonal();
  diagonal *= 1 + kDamping;
  diagonal.head(hessian.count).array() += kLeastOnIntercept * linear.loss.typical_curvature();
  return hessian;
}

double add_ridge(const LinearProblem& linear, const Vector& weights, Vector& gradient) {
  const Index count = linear.loss.free_width(), size = weights.size() - count;
  add_spring(count, linear.penalty.ridge(), count, size, weights, gradient);
  return linear.penalty.ridge() / 2 * squared_norm(Values(weights.data() + count, size), count);
}

void Descent::start(const LinearProblem& linear, Indices columns, Vector weights) {
  linear_ = &linear;
  probe.columns = std::move(columns);
  probe.weights = std::move(weights);
  multipliers_.resize(0);
  tolled_.clear();
  memory_.clear();
  best_.value = kInfinity;
}

void Descent::start(const SubsetProblem& problem, const Region& region,
                    const Hindsight& hindsight) {
  const QuadraticModel& model = *region.model;
  Indices columns;
  region.list_columns(problem, columns);
  model.hessian->locate(columns, coordinates_);
  start(problem.linear, std::move(columns), model.pull(coordinates_));
  if (model.multipliers.size() > 0) multipliers_ = model.multipliers(coordinates_);
  const double ridge = linear_->penalty.ridge();
  for (Index g = length(region.tolls) - 1, end = length(coordinates_); g >= 0; --g) {
    const Toll& toll = region.tolls[g];
    const Index size = length(problem.columns_of[region.free[g]]) * model.hessian->count;
    end -= size;
    if (toll.slope > 0)
      tolled_.push_back({end, size, toll, toll.stiffness(toll.planned_norm, ridge)});
  }
  factor_metric(*model.hessian, coordinates_);
  metric_.solve(probe.weights.data());
  planned_weights_ = probe.weights;
  probe.weights += hindsight.offset(coordinates_);
  if (&hindsight.metric() != model.hessian.get()) factor_metric(hindsight.metric(), coordinates_);
}

void Descent::factor_metric(const ModelHessian& hessian, IndexSpan coordinates) {
  const FreeCoordinates free(linear_->loss);
  const Index count = free.count;
  Matrix& lower = metric_.matrix();
  hessian.restrict_to(coordinates, lower);
  for (const TolledGroup& group : tolled_) {
    const double extra = group.stiffness - linear_->penalty.ridge();
    for (Index first = group.first; first < group.first + group.size; first += count) {
      for (Index e = 0; e < count; ++e) {
        for (Index c = e; c < count; ++c) lower(first + c, first + e) += extra * free.ridge(c, e);
      }
    }
  }
  metric_.factor(linear_->watch);
}

void Descent::add_tolls(Point& point) {
  const Index count = linear_->loss.free_width();
  const double ridge = linear_->penalty.ridge();
  point.tolled_gradient = point.gradient;
  point.tolls = 0;
  point.dual_tolls = 0;
  for (TolledGroup& group : tolled_) {
    const double norm =
        std::sqrt(squared_norm(Values(&point.weights[group.first], group.size), count));
    group.stiffness = group.toll.stiffness(norm, ridge);
    point.tolls += group.toll.excess(norm, ridge);
    point.dual_tolls += group.toll.dual_excess(norm, ridge);
    add_spring(count, group.stiffness - ridge, group.first, group.size, point.weights,
               point.tolled_gradient);
  }
}

bool Descent::absorb() {
  constexpr double kNoise = 4 * kSingleRounding;  // of the terms in a value
  latest_.weights = probe.weights;
  latest_.gradient = probe.gradient;
  latest_.value = probe.value + add_ridge(*linear_, latest_.weights, latest_.gradient);
  if (multipliers_.size() > 0) {
    latest_.value -= multipliers_.dot(latest_.weights);
    latest_.gradient -= multipliers_;
  }
  add_tolls(latest_);
  const double rise = latest_.value + latest_.tolls - best_.value - best_.tolls;
  const bool is_finite = std::isfinite(latest_.value + latest_.tolled_gradient.sum());
  overshot_ = !(is_finite && rise <= kNoise * probe.value_size);
  if (overshot_) return false;
  if (best_.value < kInfinity) {
    step_ = latest_.weights - best_.weights;
    change_ = latest_.tolled_gradient - best_.tolled_gradient;
    memory_.remember(step_, change_);
  } else {
    first_ = latest_;
  }
  std::swap(best_, latest_);
  return true;
}

void Descent::measure(const Tiles& tiles, Index thinning) {
  Probe* const at = &probe;
  const ModelHessian hessian = tile_hessian(*linear_, tiles, probe.columns, {&at, 1}, thinning);
  factor_metric(hessian, first_indices(probe.weights.size()));
  memory_.clear();
}

double Descent::advance() {
  constexpr double kLeastShare = 0.1, kMostShare = 0.5;  // of a step that overshot
  if (overshot_) {
    step_ = latest_.weights - best_.weights;
    const double slope = best_.tolled_gradient.dot(step_.col(0));
    const double rise = latest_.value + latest_.tolls - best_.value - best_.tolls;
    const double vertex = -slope / (2 * (rise - slope));
    step_ *= vertex > kLeastShare ? std::min(vertex, kMostShare) : kLeastShare;
  } else {
    step_ = -best_.tolled_gradient;
    memory_.apply(step_, [&](Matrix& gradient) { metric_.solve(gradient.data()); });
  }
  probe.weights = best_.weights + step_.col(0);
  return -best_.tolled_gradient.dot(step_.col(0)) / 2;
}

void Descent::teach(Hindsight& hindsight) const {
  // Of the multiplications in a pass, which are in single precision and use the registers better.
  constexpr double kAffordableShare = 0.1;
  hindsight.learn_offset(coordinates_, probe.weights - planned_weights_);
  const double pass = double(linear_->design.rows()) * double(probe.weights.size());
  if (best_.value == first_.value || hindsight.step_cost() > kAffordableShare * pass) return;
  hindsight.learn_step(coordinates_, best_.weights - first_.weights,
                       best_.gradient - first_.gradient, linear_->watch);
}

}  // namespace bregman
