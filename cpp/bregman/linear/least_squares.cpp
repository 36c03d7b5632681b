#include "bregman/linear/least_squares.hpp"

#include "bregman/linear/column_basis.hpp"
#include "bregman/linear/dual_bound.hpp"
#include "bregman/linear/hessian.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

constexpr int kMostRefinements = 8;  // two suffice unless columns are nearly dependent

// The norm of the error that rounding may have put in the scores.
double score_doubt(const LinearProblem& problem, const Fit& fit) {
  double size = 0;
  for (Index j = 0; j < length(fit.columns); ++j) {
    size += std::abs(fit.weights(j, 0)) * problem.design.magnitude(fit.columns[j]);
  }
  return rounding_share(length(fit.columns)) * size;
}

double objective_doubt(const LinearProblem& problem, const Fit& fit) {
  return score_doubt(problem, fit) * std::sqrt(2 * fit.objective) + kBoundSlack * fit.objective;
}

// Whether the residual is only the rounding of the scores and of the target, and a trifle besides.
bool is_exact(const LinearProblem& problem, const Fit& fit) {
  constexpr double kTrifle = 1e-12;  // of the objective with no columns
  const double in_target = kEpsilon * std::abs(problem.loss.origin()) * problem.design.magnitude(0);
  return std::sqrt(2 * fit.objective) <= score_doubt(problem, fit) + in_target &&
         fit.objective <= kTrifle * null_objective(problem);
}

// Repeats exact steps until one would gain nothing. Returns the gain that is left.
double refine(const LinearProblem& problem, const ColumnBasis& basis, Fit& fit) {
  Matrix step;
  for (int round = 0;; ++round) {
    const double gain = basis.project(fit.loss.gradient, step) / 2;
    const double doubt = objective_doubt(problem, fit);
    if (round == kMostRefinements || (round > 0 && gain <= kEpsilon * doubt)) return gain;
    fit.weights -= step;
    fit.evaluate(problem);
    if (gain <= doubt) return gain;
  }
}

void solve_without_signs(const LinearProblem& problem, Indices columns, Fit& fit) {
  constexpr double kGainMargin = 2;  // the gain comes from a factor with only some digits
  fit.start(problem, std::move(columns));
  const ColumnBasis basis(problem, fit.columns);
  double gain = refine(problem, basis, fit);
  if (basis.has_dependent_columns()) {
    basis.shorten(fit.weights);
    fit.evaluate(problem);
    gain = refine(problem, basis, fit);
  }
  fit.bound = std::max(0.0, fit.objective - kGainMargin * gain - objective_doubt(problem, fit));
}

// Steps that keep the signs, under a faint ridge about the last weights, so that the Gram matrix
// may be singular. From zero, the first is nearly the shortest solution.
void approach_with_signs(const LinearProblem& problem, Fit& fit) {
  constexpr double kFaintRidge = 1e-11;  // of each column's square: above the matrix's rounding
  SignedQuadratic quadratic;
  problem.design.products(fit.columns, {}, problem.sample.weight, quadratic.matrix(),
                          problem.watch);
  quadratic.matrix().diagonal() *= 1 + kFaintRidge;
  Vector signs(length(fit.columns)), step;
  for (Index j = 0; j < signs.size(); ++j) signs[j] = problem.penalty.sign(fit.columns[j]);
  Matrix gradient;
  fit.start(problem, fit.columns);
  for (int round = 0; round < kMostRefinements; ++round) {
    problem.design.correlate(fit.columns, fit.loss.gradient, gradient, problem.watch);
    const double gain = -quadratic.minimise(signs, fit.weights, gradient, step, problem.watch);
    fit.weights += step;
    fit.evaluate(problem);
    if (gain <= kBoundSlack * fit.objective) return;
  }
}

// Frees each held column whose sign does not hold it back beyond doubt. Returns whether any was.
bool free_doubtful(const LinearProblem& problem, IndexSpan columns, const Fit& at,
                   std::vector<bool>& held) {
  Matrix correlation;
  Vector doubt;
  problem.design.correlate(columns, at.loss.gradient, correlation, problem.watch);
  DualBound::correlation_doubt(problem.design, columns, std::sqrt(2 * at.objective), doubt);
  bool freed = false;
  for (Index j = 0; j < length(columns); ++j) {
    if (!held[j] || problem.penalty.sign(columns[j]) * correlation(j, 0) > doubt[j]) continue;
    held[j] = false;
    freed = true;
  }
  return freed;
}

// The fit without signs on the columns that are not held at zero gives the bound, once its
// residual pushes every held column against its sign. If it keeps the signs, it is the answer too.
void solve_with_signs(const LinearProblem& problem, Fit& fit) {
  approach_with_signs(problem, fit);
  std::vector<bool> held(fit.columns.size());
  for (Index j = 0; j < length(held); ++j) {
    held[j] = problem.penalty.sign(fit.columns[j]) != 0 && fit.weights(j, 0) == 0;
  }
  Fit relaxed;
  do {
    Indices positions = first_indices(length(held)), columns;
    std::erase_if(positions, [&](Index j) { return held[j]; });
    for (const Index j : positions) columns.push_back(fit.columns[j]);
    solve_without_signs(problem, columns, relaxed);
    if (problem.penalty.project(columns, relaxed.weights)) continue;
    fit.weights.setZero();
    fit.weights(positions, Eigen::all) = relaxed.weights;
    fit.evaluate(problem);
  } while (relaxed.bound > 0 && free_doubtful(problem, fit.columns, relaxed, held));
  fit.bound = relaxed.bound;
}

}  // namespace

void solve_least_squares(const LinearProblem& problem, Fit& fit) {
  constexpr double kLargest = Metric::kLargestSystem;
  const double size = double(fit.columns.size());
  const double rank =
      problem.penalty.has_signs() ? size : std::min<double>(size, problem.design.rows());
  const double dense_entries = problem.design.compressed() ? 0 : problem.design.rows() * size;
  require(rank <= kLargest && rank * size <= std::max(kLargest * kLargest, dense_entries),
          "C=inf needs a dense factor of X, which is too large here. Use a finite C.");
  if (problem.penalty.has_signs()) {
    solve_with_signs(problem, fit);
  } else {
    solve_without_signs(problem, fit.columns, fit);
  }
  if (is_exact(problem, fit)) fit.objective = fit.bound = 0;
  fit.iterations = 1;
}

}  // namespace bregman
