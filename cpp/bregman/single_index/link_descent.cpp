#include "bregman/single_index/link_descent.hpp"

#include <utility>

#include "bregman/linear/leverage.hpp"

namespace bregman {

// Under the shape as it is set.
double LinkDescent::evaluate(const LinearProblem& problem, const Matrix& scores,
                             const Matrix& weights) {
  shape_.apply(scores, linked_, link_slope_);
  problem.watch.check();
  problem.loss.evaluate(linked_, loss_);
  score_gradient_ = loss_.gradient.cwiseProduct(link_slope_);
  const double ridge = problem.penalty.value(weights);
  shape_gradient_ = shape_.gradient(scores, loss_.gradient, ridge);
  return loss_.value + shape_.steepness() * ridge + shape_.roughness();
}

LinearProblem LinkDescent::stiffened(const LinearProblem& problem) const {
  return problem.with_C(problem.penalty.C() / shape_.steepness());
}

// Of the loss in each score, without the curvature of g: Gauss-Newton's approximation.
Matrix LinkDescent::score_curvature(const LinearProblem& problem) const {
  Matrix curvature;
  problem.loss.own_curvature(loss_, curvature);
  curvature.array() *= link_slope_.array().square();
  return curvature;
}

// The unknowns lie in one column: the weights, then the shape's parameters.
Eigen::Map<Matrix> LinkDescent::weights_in(Matrix& unknowns) const {
  return {unknowns.data(), fit_.weights.rows(), fit_.weights.cols()};
}

Matrix LinkDescent::gradient(const LinearProblem& problem) const {
  Matrix all(fit_.weights.size() + shape_.pieces(), 1), of_weights;
  problem.design.correlate(fit_.columns, score_gradient_, of_weights, problem.watch);
  stiffened(problem).penalty.add_gradient(fit_.weights, of_weights);
  weights_in(all) = of_weights;
  all.bottomRows(shape_.pieces()) = shape_gradient_;
  return all;
}

void LinkDescent::update_shape_metric(const LinearProblem& problem) {
  Matrix curvature;
  problem.loss.own_curvature(loss_, curvature);
  shape_metric_.matrix() = shape_.hessian(fit_.scores, curvature, problem.watch);
  shape_metric_.factor(problem.watch);
}

// The weights and the shape each have their own Gauss-Newton block.
void LinkDescent::update_metrics(const LinearProblem& problem) {
  constexpr Index kWidestFullMetric = 256;  // columns, beyond which it costs more than it saves
  const bool is_narrow = fit_.weights.rows() - 1 <= kWidestFullMetric;
  metric_.update(stiffened(problem), fit_.columns, score_curvature(problem),
                 intercept_ridge(problem.loss, loss_),
                 is_narrow ? Metric::kShared : Metric::kDiagonal);
  update_shape_metric(problem);
}

void LinkDescent::apply_metrics(const LinearProblem& problem, Matrix& unknowns) {
  Matrix of_weights = weights_in(unknowns);
  metric_.solve(problem.loss, of_weights);
  weights_in(unknowns) = of_weights;
  shape_metric_.solve(&unknowns(fit_.weights.size()));
}

// Moves along `step`, which is scaled to the move made. Returns the objective there.
double LinkDescent::advance(const LinearProblem& problem, LinePoint start, Matrix& step) {
  constexpr double kFlatness = 0.8, kLongestStep = 8;  // a loose search suits L-BFGS
  const Matrix weight_change = weights_in(step);
  const Vector first_shape = shape_.parameters(), shape_change = step.bottomRows(shape_.pieces());
  problem.design.multiply(fit_.columns, weight_change, score_change_, problem.watch);
  Matrix weights;
  double objective = start.value;
  step *= line_search(start, kFlatness, kLongestStep, [&](double by) {
    trial_scores_ = fit_.scores + by * score_change_;
    weights = fit_.weights + by * weight_change;
    shape_.set(first_shape + by * shape_change);
    objective = evaluate(problem, trial_scores_, weights);
    const double of_ridge = shape_.steepness() * problem.penalty.slope(weights, weight_change);
    const double of_scores = score_gradient_.cwiseProduct(score_change_).sum();
    return LinePoint{objective, of_scores + of_ridge + shape_gradient_.dot(shape_change)};
  });
  fit_.scores.swap(trial_scores_);
  fit_.weights.swap(weights);
  return objective;
}

Index LinkDescent::descend(const LinearProblem& problem, const Fit& start, Index max_rounds,
                           double goal) {
  // The kinks of g keep the gradient from vanishing, so the test is on the progress of some rounds.
  constexpr Index kRoundsForProgress = 5;
  constexpr double kLeastProgress = 1e-4, kLeastSlope = 1e-9;  // relative to the objective
  constexpr double kHope = 8;  // how many more times the latest progress may be repeated
  // Curvature changes quickly at first, and then hardly at all.
  constexpr Index kRoundsOfNewMetrics[] = {0, 8, 64};
  fit_ = start;
  shape_.start(problem, fit_);
  memory_.clear();
  Matrix last_gradient, step;
  double objective = evaluate(problem, fit_.scores, fit_.weights), marked = objective;
  for (Index round = 0; round < max_rounds; ++round) {
    const Matrix now = gradient(problem);
    if (std::ranges::count(kRoundsOfNewMetrics, round) > 0) update_metrics(problem);
    if (round > 0) memory_.remember(step, now - last_gradient);
    last_gradient = now;
    step = -now;
    memory_.apply(step, [&](Matrix& unknowns) { apply_metrics(problem, unknowns); });
    const double slope = now.cwiseProduct(step).sum();
    if (!(slope < -kLeastSlope * objective)) return round;
    objective = advance(problem, {objective, slope}, step);

    if ((round + 1) % kRoundsForProgress != 0) continue;
    const double progress = std::exchange(marked, objective) - objective;
    if (progress < kLeastProgress * objective || loss() - kHope * progress > goal) return round + 1;
  }
  return max_rounds;
}

double LinkDescent::shape_parameters(const LinearProblem& problem) {
  update_shape_metric(problem);
  Matrix penalised_share = shape_.smoothness();
  shape_metric_.solve_rows(penalised_share, problem.watch);
  return double(shape_.pieces()) - penalised_share.trace();
}

double LinkDescent::left_out_loss(const LinearProblem& problem) {
  // Under a curve, a shift of all scores changes the loss, so no class's weights are redundant.
  const Matrix scores = Leverage().left_out_scores(stiffened(problem), fit_, score_gradient_,
                                                   score_curvature(problem));
  evaluate(problem, scores, fit_.weights);
  return loss();
}

}  // namespace bregman
