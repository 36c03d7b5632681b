#include "bregman/additive/pilot.hpp"

#include "bregman/linear/dispersion.hpp"

namespace bregman {
namespace {

LossState intercept_alone(const LinearProblem& problem) {
  Fit fit;
  fit.start(problem, {0});
  return fit.loss;
}

}  // namespace

RowModel::RowModel(const LinearProblem& problem, const LossState& state)
    : gradient(state.gradient) {
  Matrix by_score;
  problem.loss.stiffness(state, by_score);
  curvature = by_score.rowwise().mean();
  if (problem.sample.classes() == 1) dispersion = target_dispersion(problem, state, 0);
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
