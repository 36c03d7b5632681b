#include "bregman/subset/newton_relaxation.hpp"

namespace bregman {

void QuadraticModel::restrict_to(IndexSpan columns, Indices& positions, Matrix& linear_rows) const {
  positions.clear();
  for (const Index column : columns) positions.push_back(position[column]);
  linear_rows = linear(positions, Eigen::all);
}

void QuadraticModel::certify(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
                             Matrix& scratch, DualBound& dual) const {
  problem.design.multiply(columns, weights, scratch, problem.watch);
  dual.evaluate_after(problem, columns, loss, scratch -= scores);
}

double NewtonRelaxation::evaluate(Relaxation& relaxation, const Matrix& weights) {
  const LinearProblem& linear = relaxation.problem->linear;
  linear.design.multiply(relaxation.columns, weights, scores_, linear.watch);
  linear.loss.evaluate(scores_, loss_);
  return loss_.value + relaxation.penalty(weights);
}

// About the weights that were last evaluated.
std::shared_ptr<const QuadraticModel> NewtonRelaxation::expand(const Relaxation& relaxation) {
  const LinearProblem& linear = relaxation.problem->linear;
  auto model = std::make_shared<QuadraticModel>();
  model->position.resize(linear.design.features() + 1);
  for (Index j = 0; j < length(relaxation.columns); ++j) model->position[relaxation.columns[j]] = j;
  model->scores = scores_, model->loss = loss_;
  linear.loss.extrapolate(loss_, change_ = -scores_);
  linear.design.correlate(relaxation.columns, change_, model->linear, linear.watch);
  model->constant = loss_.value - (loss_.gradient + change_).cwiseProduct(scores_).sum() / 2;
  curvature_.assign(linear, loss_);
  curvature_.products(linear, relaxation.columns, {}, model->products);
  return model;
}

// ADMM, which one factorisation makes blind to collinearity. Its quadratic half-step also gives the
// model's gradient exactly, so every iterate comes with a dual value.
NewtonRelaxation::Estimate NewtonRelaxation::minimise(Relaxation& relaxation,
                                                      const QuadraticModel& model,
                                                      double accuracy) {
  const LinearProblem& linear = relaxation.problem->linear;
  const FreeCoordinates coordinates(linear.loss);
  const Index rows = length(relaxation.columns), fixed = relaxation.fixed_columns;
  const Index free = rows - fixed, pairs = Loss::pair_index(coordinates.count, 0);
  model.restrict_to(relaxation.columns, positions_, linear_);

  // The coupling lies between the curvature of the loss and that of the penalty.
  double curvature = 0;
  for (const Index at : IndexSpan(positions_).subspan(fixed)) {
    for (Index c = 0; c < coordinates.count; ++c) {
      curvature +=
          model.products(at, at * pairs + Loss::pair_index(c, c)) / (free * coordinates.count);
    }
  }
  const double spread_ridge = length(relaxation.free) / (linear.penalty.C() * relaxation.budget);
  const double coupling = 0.5 * std::sqrt(spread_ridge * (curvature + linear.penalty.ridge()));
  ridges_.setConstant(rows, coupling);
  ridges_.head(fixed).setConstant(linear.penalty.ridge());
  ridges_[0] = intercept_ridge(linear.loss, model.loss);
  coordinates.assemble(model.products, positions_, ridges_, cholesky_.matrix());
  cholesky_.factor(linear.watch);

  shrunk_ = weights_;
  scaled_dual_.setZero(rows, coordinates.width);
  Estimate estimate{};
  for (Index step = 0;; ++step) {
    gradient_ = shrunk_ - scaled_dual_;
    gradient_.topRows(fixed).setZero();
    gradient_ *= coupling;
    coordinates.from_gradient(scratch_ = gradient_ - linear_, free_);
    cholesky_.solve(free_.data());
    coordinates.to_weights(free_, weights_);
    gradient_ -= ridges_.asDiagonal() * weights_;

    const double loss = model.constant + (linear_ + gradient_).cwiseProduct(weights_).sum() / 2;
    const Cut& cut = relaxation.predict(loss - gradient_.cwiseProduct(weights_).sum(), gradient_);
    estimate.primal = loss + relaxation.penalty(weights_);
    estimate.dual = cut.bound(relaxation.budget);
    const double gap = estimate.primal - estimate.dual;
    // A margin over the cutoff absorbs the model's error when the bound is certified.
    const bool clear = estimate.dual - relaxation.goal.cutoff >= 2 * gap;
    const bool must_branch = accuracy == 0 && step > 0 && estimate.primal < relaxation.goal.cutoff;
    if (clear || must_branch || gap <= std::max(accuracy / 4, 1e-7) * estimate.primal ||
        step >= (accuracy > 0 ? 200 : 30)) {
      estimate.worth_certifying = relaxation.is_worth_certifying(cut);
      return estimate;
    }
    constexpr double kOverRelaxation = 1.6;
    scaled_dual_ += kOverRelaxation * weights_ + (1 - kOverRelaxation) * shrunk_;
    relaxation.shrink(shrunk_ = scaled_dual_, 1 / coupling);
    scaled_dual_ -= shrunk_;
  }
}

double NewtonRelaxation::solve(Relaxation& relaxation, Node& node) {
  const LinearProblem& linear = relaxation.problem->linear;
  const Indices& columns = relaxation.columns;
  const Relaxation::Goal goal = relaxation.goal;
  const double pass = linear.pass_cost(columns);
  double work = 0, anchor_value = kInfinity;  // the true objective where the model was made
  anchor_ = weights_ = node.weights(columns, Eigen::all);
  for (Index round = 0; round < (goal.accuracy > 0 ? 20 : 6); ++round) {
    linear.watch.check();
    if (round > 0 || !node.model) {
      double value = evaluate(relaxation, weights_);
      if (round > 0 && goal.accuracy == 0 && value < goal.cutoff) break;
      if (round == 1 && anchor_value == kInfinity && value > 1.5 * goal.cutoff) {
        // An inherited model has misled; the warm start may be the better place for a new one.
        anchor_value = evaluate(relaxation, anchor_);
        value = evaluate(relaxation, weights_);
      }
      for (int halvings = 0; !(value <= anchor_value) && halvings < 8; ++halvings) {
        value = evaluate(relaxation, weights_ = (anchor_ + weights_) / 2);
      }
      if (round > 0 && relaxation.is_decided(value, relaxation.bound)) break;
      anchor_ = weights_, anchor_value = value;
      node.model = expand(relaxation);
      work += pass + Metric::cost(linear, columns, Metric::kExact);
    }
    const QuadraticModel& model = *node.model;
    const Estimate estimate = minimise(relaxation, model, goal.accuracy);
    work += pass + std::pow(free_.size(), 3);
    if (estimate.worth_certifying) {
      model.certify(linear, columns, weights_, change_, dual_);
      relaxation.record(dual_);
      if (relaxation.bound >= goal.cutoff) return work;
    }
    // A model is trusted to a fifth of the change that it predicts. Branching is valid either way.
    const double doubt = std::abs(estimate.primal - model.loss.value) / 5;
    if (goal.accuracy == 0 && estimate.primal + doubt < goal.cutoff) break;
  }
  if (weights_.allFinite()) node.weights(columns, Eigen::all) = weights_;

  // Wald statistics: roughly what excluding each column would cost.
  cholesky_.inverse_diagonal(variance_, scratch_);
  const Index count = linear.loss.free_width();
  by_column_ = weights_.rowwise().squaredNorm().cwiseQuotient(
      variance_.reshaped(count, weights_.rows()).colwise().sum().transpose());
  relaxation.problem->sum_by_group(relaxation.free, by_column_, relaxation.fixed_columns,
                                   relaxation.importance);
  return work;
}

}  // namespace bregman
