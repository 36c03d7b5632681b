#include "bregman/subset/bounds/perspective/newton_relaxation.hpp"

namespace bregman {

void Expansion::restrict_to(IndexSpan columns, Indices& positions, Matrix& linear_rows) const {
  positions.clear();
  for (const Index column : columns) positions.push_back(position[column]);
  linear_rows = linear(positions, Eigen::all);
}

void Expansion::certify(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
                        Matrix& scratch, DualBound& dual) const {
  problem.design.multiply(columns, weights, scratch, problem.watch);
  scratch -= scores;
  dual.evaluate_after(problem, columns, loss, scratch);
}

double NewtonRelaxation::evaluate(Relaxation& relaxation, const Matrix& weights) {
  const LinearProblem& linear = relaxation.problem->linear;
  linear.design.multiply(relaxation.columns, weights, scores_, linear.watch);
  linear.loss.evaluate(scores_, loss_);
  return loss_.value + relaxation.penalty(weights);
}

// Moves the anchor towards the weights, as far as the true objective falls. Returns whether the
// node is still undecided, and so needs an expansion there.
bool NewtonRelaxation::move_anchor(Relaxation& relaxation, Index round) {
  constexpr double kFarOff = 1.5;  // times the cutoff
  constexpr int kMostHalvings = 8;
  const Relaxation::Goal goal = relaxation.goal;
  double value = evaluate(relaxation, weights_);
  if (round > 0 && goal.accuracy == 0 && value < goal.cutoff) return false;
  if (round == 1 && anchor_value_ == kInfinity && !(value <= kFarOff * goal.cutoff)) {
    // An inherited expansion has misled; the warm start may be the better place for a new one.
    anchor_value_ = evaluate(relaxation, anchor_);
    value = evaluate(relaxation, weights_);
  }
  for (int halvings = 0; !(value <= anchor_value_) && halvings < kMostHalvings; ++halvings) {
    weights_ = (anchor_ + weights_) / 2;
    value = evaluate(relaxation, weights_);
  }
  if (round > 0 && relaxation.is_decided(value, relaxation.bound)) return false;
  anchor_ = weights_;
  anchor_value_ = value;
  return true;
}

// About the weights that were last evaluated.
std::shared_ptr<const Expansion> NewtonRelaxation::expand(const Relaxation& relaxation) {
  const LinearProblem& linear = relaxation.problem->linear;
  const Indices& columns = relaxation.columns;
  auto expansion = std::make_shared<Expansion>();
  expansion->position.resize(linear.design.features() + 1);
  for (Index j = 0; j < length(columns); ++j) expansion->position[columns[j]] = j;
  expansion->scores = scores_;
  expansion->loss = loss_;
  change_ = -scores_;
  linear.loss.extrapolate(loss_, change_);
  linear.design.correlate(columns, change_, expansion->linear, linear.watch);
  expansion->constant = loss_.value - (loss_.gradient + change_).cwiseProduct(scores_).sum() / 2;
  curvature_.assign(linear, loss_);
  curvature_.products(linear, columns, {}, expansion->products);
  return expansion;
}

void NewtonRelaxation::factor(const Relaxation& relaxation, const Expansion& expansion) {
  const LinearProblem& linear = relaxation.problem->linear;
  const FreeCoordinates coordinates(linear.loss);
  expansion.restrict_to(relaxation.columns, positions_, linear_);

  // The coupling is half the geometric mean of the loss's curvature and the penalty's.
  const IndexSpan free = IndexSpan(positions_).subspan(relaxation.fixed_columns);
  double curvature = 0;
  for (const Index at : free) {
    for (Index c = 0; c < coordinates.count; ++c) {
      curvature += expansion.products(at, at * linear.loss.pairs() + Loss::pair_index(c, c));
    }
  }
  curvature /= double(length(free) * coordinates.count);
  const double ridge = linear.penalty.ridge();
  const double spread_ridge = ridge * double(relaxation.free.size()) / double(relaxation.places);
  coupling_ = std::sqrt(spread_ridge * (curvature + ridge)) / 2;

  // Only the shrinking half-step can keep signs.
  uncoupled_ = linear.penalty.has_signs() ? 1 : relaxation.fixed_columns;
  ridges_.setConstant(length(positions_), coupling_);
  ridges_.head(uncoupled_).setConstant(ridge);
  ridges_[0] = intercept_ridge(linear.loss, expansion.loss);
  coordinates.assemble(expansion.products, positions_, ridges_, cholesky_.matrix());
  cholesky_.factor(linear.watch);
}

// ADMM, which one factorisation makes blind to collinearity. Its quadratic half-step also gives the
// expansion's gradient exactly, so every iterate comes with a dual value.
NewtonRelaxation::Estimate NewtonRelaxation::minimise(Relaxation& relaxation,
                                                      const Expansion& expansion) {
  constexpr Index kStepsToDecide = 30, kStepsForAccuracy = 200;
  constexpr double kOverRelaxation = 1.6;  // the usual choice for ADMM
  const FreeCoordinates coordinates(relaxation.problem->linear.loss);
  const Relaxation::Goal goal = relaxation.goal;
  const Index most_steps = goal.accuracy > 0 ? kStepsForAccuracy : kStepsToDecide;
  const double tolerance = std::max(goal.accuracy / 4, Relaxation::kSolved);
  shrunk_ = weights_;
  scaled_dual_.setZero(weights_.rows(), weights_.cols());
  for (Index step = 0;; ++step) {
    gradient_ = coupling_ * (shrunk_ - scaled_dual_);
    gradient_.topRows(uncoupled_).setZero();
    scratch_ = gradient_ - linear_;
    coordinates.from_gradient(scratch_, free_);
    cholesky_.solve(free_.data());
    coordinates.to_weights(free_, weights_);
    gradient_ -= ridges_.asDiagonal() * weights_;

    const double loss = expansion.constant + (linear_ + gradient_).cwiseProduct(weights_).sum() / 2;
    const Cut& cut = relaxation.predict(loss - gradient_.cwiseProduct(weights_).sum(), gradient_);
    const double primal = loss + relaxation.penalty(weights_), dual = cut.bound(relaxation.places);
    // A margin over the cutoff absorbs the expansion's error when the bound is certified.
    const bool clear = dual - goal.cutoff >= 2 * (primal - dual);
    const bool must_branch = goal.accuracy == 0 && step > 0 && primal < goal.cutoff;
    if (clear || must_branch || primal - dual <= tolerance * primal || step >= most_steps) {
      return {primal, dual, relaxation.is_worth_certifying(cut)};
    }
    scaled_dual_ += kOverRelaxation * weights_ + (1 - kOverRelaxation) * shrunk_;
    shrunk_ = scaled_dual_;
    relaxation.shrink(shrunk_, 1 / coupling_);
    scaled_dual_ -= shrunk_;
  }
}

// By Wald statistics: roughly what excluding each column would cost.
void NewtonRelaxation::rank_groups(Relaxation& relaxation) {
  cholesky_.inverse_diagonal(variance_, scratch_);
  const Index count = relaxation.problem->linear.loss.free_width();
  by_column_ = weights_.rowwise().squaredNorm().cwiseQuotient(
      variance_.reshaped(count, weights_.rows()).colwise().sum().transpose());
  relaxation.problem->sum_by_group(relaxation.free, by_column_, relaxation.fixed_columns,
                                   relaxation.importance);
}

double NewtonRelaxation::solve(Relaxation& relaxation, Node& node) {
  constexpr Index kRoundsToDecide = 6, kRoundsForAccuracy = 20;
  // An expansion is trusted to this share of the change that it predicts. Branching is valid
  // anyway.
  constexpr double kModelError = 0.2;
  const LinearProblem& linear = relaxation.problem->linear;
  const Indices& columns = relaxation.columns;
  const Relaxation::Goal goal = relaxation.goal;
  const Index most_rounds = goal.accuracy > 0 ? kRoundsForAccuracy : kRoundsToDecide;
  const double pass = linear.pass_cost(columns);
  double work = 0;
  weights_ = node.weights(columns, Eigen::all);
  anchor_ = weights_;
  anchor_value_ = kInfinity;
  for (Index round = 0; round < most_rounds; ++round) {
    linear.watch.check();
    if (round > 0 || !node.expansion) {
      if (!move_anchor(relaxation, round)) break;
      node.expansion = expand(relaxation);
      work += pass + Metric::cost(linear, columns, Metric::kExact);
    }
    const Expansion& expansion = *node.expansion;
    factor(relaxation, expansion);
    const Estimate estimate = minimise(relaxation, expansion);
    work += pass + std::pow(double(free_.size()), 3);
    if (estimate.worth_certifying) {
      expansion.certify(linear, columns, weights_, change_, dual_);
      relaxation.record(dual_);
    }
    if (relaxation.bound >= goal.cutoff) return work;
    const double doubt = kModelError * std::abs(estimate.primal - expansion.loss.value);
    if (goal.accuracy == 0 && estimate.primal + doubt < goal.cutoff) break;
  }
  if (weights_.allFinite()) node.weights(columns, Eigen::all) = weights_;
  rank_groups(relaxation);
  return work;
}

}  // namespace bregman
