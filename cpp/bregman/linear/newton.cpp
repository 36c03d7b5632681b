#include "bregman/linear/newton.hpp"

#include "bregman/linear/metric_schedule.hpp"
#include "bregman/numerics/line_search.hpp"

namespace bregman {

double NewtonSolver::advance(const LinearProblem& problem, const Matrix& step,
                             const Matrix& score_change, double slope, double flatness, Fit& fit) {
  const Index features = step.rows() - 1;
  const double taken = line_search({fit.objective, slope}, flatness, 16, [&](double size) {
    problem.watch.check();
    trial_scores_ = fit.scores + size * score_change;
    trial_weights_ = fit.weights + size * step;
    problem.loss.evaluate(trial_scores_, fit.loss);
    fit.objective = fit.loss.value + problem.penalty(trial_weights_);
    const double ridge_slope =
        trial_weights_.bottomRows(features).cwiseProduct(step.bottomRows(features)).sum();
    return LinePoint{fit.objective,
                     fit.loss.gradient.cwiseProduct(score_change).sum() + ridge_slope / problem.C};
  });
  fit.scores.swap(trial_scores_);
  fit.weights.swap(trial_weights_);
  return taken;
}

void NewtonSolver::solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit) {
  const bool newton = settings.method == LinearMethod::kNewton;
  require(!newton || Metric::cost(problem, fit.columns, Metric::kExact) < kInfinity,
          "solver='newton' is limited to 8192 coefficients. Use solver='auto'.");
  const bool exact_allowed = settings.method != LinearMethod::kLbfgs;
  MetricSchedule schedule(problem, fit.columns, newton ? Metric::kExact : Metric::kDiagonal,
                          exact_allowed ? Metric::kExact : Metric::kShared);
  const Index features = length(fit.columns) - 1;
  memory_.clear();
  for (Index round = 0, idle = 0; fit.iterations < settings.max_iterations && idle < 30; ++round) {
    ++fit.iterations;
    problem.design.correlate(fit.columns, fit.loss.gradient, gradient_, problem.watch);
    gradient_.bottomRows(features) += fit.weights.bottomRows(features) / problem.C;
    const auto level = schedule.next();
    const bool exact = level == Metric::kExact;
    if (level) metric_.update(problem, fit.columns, fit.loss, *level);
    if (exact) {
      memory_.clear();
    } else if (round > 0) {
      memory_.remember(step_, last_gradient_ = gradient_ - last_gradient_);
    }
    step_ = -(last_gradient_ = gradient_);
    memory_.apply(step_, [&](Matrix& g) { metric_.solve(problem.loss, g); });
    problem.design.multiply(fit.columns, step_, score_change_, problem.watch);

    // Certifying costs a pass, so it waits until the gap that it would find is small enough. Only
    // an exact step removes the gradient's share of that gap.
    const double slope = gradient_.cwiseProduct(step_).sum();
    const double likely_gap =
        exact ? -slope / 2
              : std::max(-slope, problem.C * gradient_.bottomRows(features).squaredNorm()) / 2;
    const bool last = fit.iterations == settings.max_iterations || idle == 29 || !(slope < 0);
    if (last || likely_gap <= settings.tolerance * fit.objective ||
        fit.objective - 1.2 * likely_gap >= settings.cutoff) {
      exact ? dual_.evaluate_after(problem, fit.columns, fit.loss, score_change_)
            : dual_.evaluate(problem, fit.columns, fit.loss.gradient);
      fit.bound = std::max(fit.bound, dual_.with_all_columns());
    }
    if (fit.bound >= settings.cutoff || !(slope < 0)) return;

    // The step is taken even when the gap is met, since a Newton step doubles the correct digits.
    const double before = fit.objective;
    step_ *= advance(problem, step_, score_change_, slope, exact ? 0.25 : 0.6, fit);
    if (settings.is_met_by(fit)) return;
    idle = fit.objective < before * (1 - 1e-15) ? 0 : idle + 1;
  }
}

}  // namespace bregman
