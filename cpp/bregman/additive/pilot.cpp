#include "bregman/additive/pilot.hpp"

namespace bregman {
namespace {

LossState intercept_alone(const LinearProblem& problem) {
  Fit fit;
  fit.start(problem, {0});
  return fit.loss;
}

// Weights above 1 count rows. Below 1 they are precisions or exposures of a single row.
double dispersion_of(const LinearProblem& problem, const Matrix& gradient, double curvature) {
  constexpr double kLeastShare = 1e-8;  // of the target's variance, for a fit that is exact
  const Sample& sample = problem.sample;
  const auto counted = sample.weight.array().max(1.0);
  const double measured = (gradient.col(0).array().square() / counted).sum() / curvature;
  if (!problem.loss.is_quadratic()) return std::max(1.0, measured);  // counts vary at least so much
  const double variance =
      sample.weight.dot((sample.target.array() - sample.target_mean()).square().matrix());
  return std::max(measured, kLeastShare * variance / sample.total) +
         std::numeric_limits<double>::min();
}

}  // namespace

RowModel::RowModel(const LinearProblem& problem, const LossState& state)
    : gradient(state.gradient) {
  Matrix by_score;
  problem.loss.own_curvature(state, by_score);
  // One class's weights are redundant, so each score is stiffer than it would be alone.
  curvature = by_score.rowwise().sum() / double(problem.loss.free_width());
  if (problem.sample.classes() == 1) dispersion = dispersion_of(problem, gradient, curvature.sum());
}

Pilot::Pilot(const LinearProblem& problem, const BinnedDesign& design, const Fit& fit)
    : design_(design),
      weights_(fit.weights),
      at_fit_(problem, fit.loss),
      at_intercept_(problem, intercept_alone(problem)) {}

Profile Pilot::evidence(Index v, const RowModel& rows) const {
  const BinnedColumn& column = design_.variable(v).column;
  return {-column.sums(rows.gradient) / std::sqrt(rows.dispersion), column.sums(rows.curvature)};
}

Profile Pilot::fitted(Index v) const {
  const auto& [column, basis] = design_.variable(v);
  const Vector curvature = column.sums(at_fit_.curvature);
  const Matrix effects = basis.expand(weights_.middleRows(design_.first_column(v), basis.width()));
  return {curvature.asDiagonal() * effects / std::sqrt(at_fit_.dispersion), curvature};
}

Profile Pilot::beside_others(Index v) const {
  Profile profile = evidence(v, at_fit_);
  profile.pull += fitted(v).pull;
  return profile;
}

Profile Pilot::alone(Index v) const { return evidence(v, at_intercept_); }

}  // namespace bregman
