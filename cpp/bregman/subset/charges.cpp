#include "bregman/subset/charges.hpp"

#include "bregman/linear/dispersion.hpp"
#include "bregman/linear/solver.hpp"

namespace bregman {
namespace {

// The trace of H / (H + ridge), where H is the columns' products under the rows' curvature.
double effective_parameters(const LinearProblem& problem, IndexSpan columns,
                            const Matrix& curvature) {
  // Beyond this many columns they are taken as orthogonal, as a category's levels nearly are.
  constexpr Index kMostFactored = 128;
  // Without a ridge, this share of the curvature stands in, and the trace is then the rank.
  constexpr double kLeastRidge = 1e-9;
  const double total = curvature.sum();
  Vector own(length(columns));
  for (Index j = 0; j < own.size(); ++j) {
    own[j] = problem.design.weighted_square(columns[j], curvature.col(0), total);
  }
  const Vector ridges = (kLeastRidge * own).cwiseMax(problem.penalty.ridge());
  if (own.size() > kMostFactored) return own.cwiseQuotient(own + ridges).sum();

  Cholesky cholesky;
  problem.design.products(columns, {}, curvature, cholesky.matrix(), problem.watch);
  cholesky.matrix().diagonal() += ridges;
  cholesky.factor(problem.watch);
  Vector variances;
  Matrix scratch;
  cholesky.inverse_diagonal(variances, scratch);
  return double(own.size()) - variances.dot(ridges);
}

// The variance of the rows' gradients over their curvature. It is 1 for a true likelihood.
double dispersion_of_classes(const LinearProblem& problem, const Fit& fit) {
  const Sample& sample = problem.sample;
  Matrix curvature;
  problem.loss.own_curvature(fit.loss, curvature);
  const Vector squares =
      fit.loss.gradient.rowwise().squaredNorm().cwiseProduct(sample.inverse_weight);
  double variance = 0;
  for (Index c = 0; c < sample.classes(); ++c) {
    const double own = squares.segment(sample.class_start[c], sample.class_size(c)).sum();
    // A sample weight counts rows, but a class weight magnifies the noise of those it has.
    variance += sample.class_factor[c] * own;
  }
  return curvature.sum() > 0 ? variance / curvature.sum() : 1;
}

// A number's noise is measured, as for Mallows's Cp, in what the fit on all columns leaves of it.
double dispersion_of_target(const LinearProblem& problem, const Fit& null_fit, IndexSpan columns) {
  const bool leaves_enough = 2 * double(columns.size()) <= problem.loss.repeats().sum();
  Fit fit = null_fit;
  if (leaves_enough) {
    fit.start(problem, {columns.begin(), columns.end()});
    LinearSolver().solve(problem, {}, fit);
  }
  return target_dispersion(problem, fit.loss, double(fit.columns.size()));
}

}  // namespace

Vector compute_charges(const LinearProblem& problem, const Fit& null_fit,
                       const std::vector<Indices>& columns_of, Values spent,
                       IndexSpan allowed_columns) {
  constexpr double kNegligible = 1e-6;  // parameters, as the rounding of a rank leaves
  Vector parameters = Vector::Zero(length(columns_of));
  Matrix curvature;
  for (Index v = 0; v < parameters.size(); ++v) {
    const double earlier = spent.empty() ? 0 : spent[v];
    if (columns_of[v].empty() || (length(columns_of[v]) == 1 && earlier == 0)) continue;
    problem.watch.check();
    if (curvature.size() == 0) {
      problem.loss.own_curvature(null_fit.loss, curvature);
      curvature = curvature.rowwise().mean().eval();
    }
    const double beyond_one = effective_parameters(problem, columns_of[v], curvature) + earlier - 1;
    if (beyond_one > kNegligible) parameters[v] = beyond_one * double(problem.loss.free_width());
  }
  if (parameters.isZero(0)) return parameters;
  const bool has_target = problem.sample.target.size() > 0;
  return parameters * (has_target ? dispersion_of_target(problem, null_fit, allowed_columns)
                                  : dispersion_of_classes(problem, null_fit));
}

}  // namespace bregman
