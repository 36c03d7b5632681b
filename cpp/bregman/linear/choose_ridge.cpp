#include "bregman/linear/choose_ridge.hpp"

#include "bregman/linear/solver.hpp"

namespace bregman {
namespace {

// The loss at each row's scores, had one unit of its weight been left out of the fit.
double left_out_loss(const LinearProblem& problem, const Fit& fit) {
  Indices columns;
  for (Index j = 0; j < length(fit.columns); ++j) {
    const bool held = problem.penalty.sign(fit.columns[j]) != 0 && fit.weights(j, 0) == 0;
    if (!held) columns.push_back(fit.columns[j]);
  }
  const LinearProblem unsigned_problem{problem.design, problem.sample, problem.loss,
                                       Penalty(problem.penalty.C()), problem.watch};
  Matrix curvature, root, scores = fit.scores;
  problem.loss.own_curvature(fit.loss, curvature);
  curvature *= double(problem.loss.width()) / problem.loss.free_width();
  Metric metric;
  Vector reach;
  for (Index c = 0; c < scores.cols(); ++c) {
    metric.update(unsigned_problem, columns, curvature.col(c),
                  intercept_ridge(problem.loss, fit.loss), Metric::kShared);
    metric.cholesky().inverse_diagonal(reach, root);
    problem.design.quadratic_forms(columns, root, reach, problem.watch);
    reach.array() *= problem.sample.inverse_weight.array().min(1.0);
    const auto leverage = reach.array() * curvature.col(c).array();
    scores.col(c).array() +=
        reach.array() * fit.loss.gradient.col(c).array() / (1 - leverage).max(1e-6);
  }
  LossState state;
  problem.loss.evaluate(scores, state);
  return state.value;
}

}  // namespace

double choose_C(const LinearProblem& problem, Fit& fit) {
  require(length(fit.columns) <= Metric::kLargestSystem, "C='auto' is limited to 8192 columns.");
  LinearSolver solver;
  Fit trial = fit;
  double best_C = 1, least = kInfinity;
  for (int half_decades = -6, worse = 0; half_decades <= 8 && worse < 2; ++half_decades) {
    const LinearProblem at = problem.with_C(std::pow(10.0, half_decades / 2.0));
    trial.evaluate(at);
    solver.solve(at, {.tolerance = 1e-5}, trial);
    const double loss = left_out_loss(at, trial);
    worse = loss < least ? 0 : worse + 1;
    if (worse > 0) continue;
    least = loss;
    best_C = at.penalty.C();
    fit.weights = trial.weights;
  }
  fit.evaluate(problem.with_C(best_C));
  return best_C;
}

}  // namespace bregman
