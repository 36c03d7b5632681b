#include "bregman/linear/newton.hpp"

#include "bregman/linear/metric_schedule.hpp"
#include "bregman/numerics/line_search.hpp"

namespace bregman {
namespace {

constexpr double kLongestStep = 16;  // separable classes want steps far beyond Newton's
// How much of the slope a line search may leave. An exact step is dear, so it is used more fully.
constexpr double kExactFlatness = 0.25, kRoughFlatness = 0.6;
constexpr Index kMostIdleRounds = 30;  // in which the objective falls by no more than rounding
constexpr double kRoundingOfObjective = 1e-15;
constexpr double kGapMargin = 1.2;  // on the predicted gap, before a cutoff is worth testing

MetricSchedule schedule_for(const LinearProblem& problem, LinearMethod method, IndexSpan columns) {
  const bool newton = method == LinearMethod::kNewton;
  require(!newton || Metric::cost(problem, columns, Metric::kExact) < kInfinity,
          "solver='newton' is limited to 8192 coefficients. Use solver='auto'.");
  return {problem, columns, newton ? Metric::kExact : Metric::kDiagonal,
          method == LinearMethod::kLbfgs ? Metric::kShared : Metric::kExact};
}

}  // namespace

double NewtonSolver::advance(const LinearProblem& problem, const Matrix& step,
                             const Matrix& score_change, double slope, double flatness, Fit& fit) {
  const Penalty& penalty = problem.penalty;
  const double longest =
      std::min(kLongestStep, penalty.longest_step(fit.columns, fit.weights, step));
  const double taken = line_search({fit.objective, slope}, flatness, longest, [&](double size) {
    problem.watch.check();
    trial_scores_ = fit.scores + size * score_change;
    trial_weights_ = fit.weights + size * step;
    penalty.project(fit.columns, trial_weights_);  // rounding may pass zero
    problem.loss.evaluate(trial_scores_, fit.loss);
    fit.objective = fit.loss.value + penalty.value(trial_weights_);
    const double loss_slope = fit.loss.gradient.cwiseProduct(score_change).sum();
    return LinePoint{fit.objective, loss_slope + penalty.slope(trial_weights_, step)};
  });
  fit.scores.swap(trial_scores_);
  fit.weights.swap(trial_weights_);
  return taken;
}

// The last step and the change of gradient over it correct any metric but a fresh, exact one.
void NewtonSolver::update_gradient(const LinearProblem& problem, const Fit& fit, bool remembers) {
  gradient_.swap(gradient_change_);
  problem.design.correlate(fit.columns, fit.loss.gradient, gradient_, problem.watch);
  problem.penalty.add_gradient(fit.weights, gradient_);
  if (!remembers) return memory_.clear();
  gradient_change_ = gradient_ - gradient_change_;
  memory_.remember(step_, gradient_change_);
}

void NewtonSolver::find_step(const LinearProblem& problem, const Fit& fit) {
  if (problem.penalty.has_signs()) return find_signed_step(problem, fit);
  step_ = -gradient_;
  memory_.apply(step_, [&](Matrix& g) { metric_.solve(problem.loss, g); });
}

// The metric's own step keeps the signs, and decides which weights stay at zero. The memory then
// corrects the others, unless cutting that step back to the signs spoils its descent.
void NewtonSolver::find_signed_step(const LinearProblem& problem, const Fit& fit) {
  constexpr double kLeastDescent = 0.01;  // as a share of the uncorrected step's
  metric_.signed_step(problem, fit.columns, fit.weights, gradient_, step_);
  if (memory_.empty()) return;
  const auto is_free = metric_.free_mask().array() > 0;
  corrected_ = is_free.select(-gradient_, 0.0);
  memory_.apply(corrected_, [&](Matrix& g) { metric_.solve_free(g); });
  corrected_ = fit.weights + is_free.select(corrected_, step_);
  problem.penalty.project(fit.columns, corrected_);
  corrected_ -= fit.weights;
  const double slope = gradient_.cwiseProduct(corrected_).sum();
  if (slope < kLeastDescent * gradient_.cwiseProduct(step_).sum()) step_.swap(corrected_);
}

// The gap that certifying would find. Only an exact step removes the gradient's share of it.
double NewtonSolver::likely_gap(const LinearProblem& problem, double slope, bool exact) const {
  if (exact) return -slope / 2;
  const Index features = gradient_.rows() - 1;
  const double squares =
      problem.penalty.has_signs()
          ? gradient_.cwiseProduct(metric_.free_mask()).bottomRows(features).squaredNorm()
          : gradient_.bottomRows(features).squaredNorm();
  return std::max(-slope, problem.penalty.C() * squares) / 2;
}

void NewtonSolver::certify(const LinearProblem& problem, bool exact, Fit& fit) {
  exact ? dual_.evaluate_after(problem, fit.columns, fit.loss, score_change_)
        : dual_.evaluate(problem, fit.columns, fit.loss.gradient);
  fit.bound = std::max(fit.bound, dual_.with_all_columns());
}

void NewtonSolver::solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit) {
  MetricSchedule schedule = schedule_for(problem, settings.method, fit.columns);
  Index idle_rounds = 0;
  for (Index round = 0; fit.iterations < settings.max_iterations; ++round) {
    ++fit.iterations;
    const std::optional<Metric::Level> level = schedule.next();
    if (level) metric_.update(problem, fit.columns, fit.loss, *level);
    const bool exact = schedule.is_exact();
    update_gradient(problem, fit, round > 0 && !exact);
    find_step(problem, fit);
    problem.design.multiply(fit.columns, step_, score_change_, problem.watch);

    // Certifying costs a pass, so it waits until the gap that it would find is small enough.
    const double slope = gradient_.cwiseProduct(step_).sum();
    const double gap = likely_gap(problem, slope, exact);
    const bool descends = slope < 0;
    const bool last = fit.iterations == settings.max_iterations || idle_rounds == kMostIdleRounds;
    const bool arrives = exact && problem.loss.is_quadratic();
    if (last || !descends || arrives || gap <= settings.tolerance * fit.objective ||
        fit.objective - kGapMargin * gap >= settings.cutoff) {
      certify(problem, exact, fit);
    }
    if (fit.bound >= settings.cutoff || !descends) return;

    // The step is taken even when the gap is met, since a Newton step doubles the correct digits.
    const double before = fit.objective;
    const double flatness = exact ? kExactFlatness : kRoughFlatness;
    step_ *= advance(problem, step_, score_change_, slope, flatness, fit);
    if (last || settings.is_met_by(fit)) return;
    idle_rounds = fit.objective < before * (1 - kRoundingOfObjective) ? 0 : idle_rounds + 1;
  }
}

}  // namespace bregman
