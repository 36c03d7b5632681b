#include "bregman/linear/solver.hpp"

#include "bregman/linear/dual_ascent.hpp"
#include "bregman/linear/least_squares.hpp"
#include "bregman/linear/row_space.hpp"

namespace bregman {
namespace {

// Sweeps in which dual updates must gain a digit: when they are asked for, and when they have to
// beat L-BFGS, which seldom needs more passes than this for one.
constexpr Index kAskedPatience = 200, kChosenPatience = 5;
// Below this many multiplications a Hessian takes microseconds, and no other method is worth
// trying.
constexpr double kNegligibleCost = 2e6;

bool is_cold(const Fit& fit) { return fit.weights.bottomRows(length(fit.columns) - 1).isZero(0); }

// Dual updates win where the columns outnumber the rows, which then hardly interact. On tall data,
// sparse or not, they measured up to 10 times slower than L-BFGS. They cannot use a primal start.
bool suits_dual(const LinearProblem& problem, const Fit& fit) {
  const Index features = length(fit.columns) - 1;
  const bool plain = problem.loss.width() == 1 && !problem.penalty.has_signs();
  return plain && features > problem.design.rows() &&
         Metric::cost(problem, fit.columns, Metric::kExact) > kNegligibleCost && is_cold(fit);
}

// A quadratic loss is solved in one step, which is worth this many passes of any other method.
bool suits_row_space(const LinearProblem& problem, const Fit& fit) {
  constexpr double kDecisivePasses = 25;
  return problem.loss.is_quadratic() && is_cold(fit) &&
         RowSpace::cost(problem, fit.columns) <= kDecisivePasses * problem.pass_cost(fit.columns);
}

bool is_finished(const LinearSettings& settings, const Fit& fit) {
  return settings.is_met_by(fit) || fit.iterations >= settings.max_iterations;
}

// Moves a fit to the optimum that the rows' Gram matrix gives, which is left to be certified.
void solve_in_row_space(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
  constexpr double kTightening = 100;  // the gradient's share of the gap is yet to be added
  const RowSpace space(problem, fit.columns);
  Fit reduced = space.reduce(fit);
  reduced.iterations = fit.iterations;
  settings.tolerance = std::max(settings.tolerance / kTightening, LinearSettings::kLeastTolerance);
  settings.cutoff = kInfinity;
  --settings.max_iterations;
  NewtonSolver().solve(space.reduced(), settings, reduced);
  space.expand(reduced, fit);
  fit.iterations = reduced.iterations;
}

}  // namespace

bool LinearSolver::solve(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
  if (!problem.penalty.has_ridge()) {
    solve_least_squares(problem, fit);
    return false;
  }
  if (problem.penalty.project(fit.columns, fit.weights)) fit.evaluate(problem);
  if (settings.method == LinearMethod::kNewton) {
    newton_.solve(problem, settings, fit);
    return false;
  }

  // Without a Hessian, progress slows in proportion to C. When it stalls, other methods finish.
  const bool dual_asked = settings.method == LinearMethod::kDual;
  const bool is_direct = settings.method == LinearMethod::kAuto && suits_row_space(problem, fit);
  if (settings.method == LinearMethod::kLbfgs) {
    newton_.solve(problem, settings, fit);
    if (is_finished(settings, fit)) return false;
  } else if (dual_asked || (!is_direct && suits_dual(problem, fit))) {
    ascend_dual(problem, settings, dual_asked ? kAskedPatience : kChosenPatience, fit);
    if (is_finished(settings, fit)) return true;
  }
  settings.method = LinearMethod::kAuto;

  // The rows' Gram matrix is bought once the passes made without it have cost half as much.
  const double price = RowSpace::cost(problem, fit.columns) / problem.pass_cost(fit.columns);
  const double rent = is_direct ? 0 : price / 2;
  if (rent < settings.max_iterations - fit.iterations) {
    LinearSettings renting = settings;
    renting.max_iterations = Index(rent);
    newton_.solve(problem, renting, fit);
    if (settings.is_met_by(fit)) return false;
    solve_in_row_space(problem, settings, fit);
  }
  newton_.solve(problem, settings, fit);
  return false;
}

void LinearSolver::polish(const LinearProblem& problem, LinearSettings settings, Fit& fit) {
  constexpr double kTightening = 1000;
  if (settings.method != LinearMethod::kAuto || !problem.penalty.has_ridge()) return;
  if (Metric::cost(problem, fit.columns, Metric::kExact) > kNegligibleCost) return;
  settings.method = LinearMethod::kNewton;
  settings.tolerance = std::max(settings.tolerance / kTightening, LinearSettings::kLeastTolerance);
  newton_.solve(problem, settings, fit);
}

}  // namespace bregman
