// A weight's prior variance is drawn around its variable's, and that around C. Both have inverse
// gamma priors, so MacKay's fixed point is the same at each level:
//   variance = (prior count * prior variance + squared weights) / (prior count + effective count).
#include "bregman/additive/scales.hpp"

#include "bregman/numerics/cholesky.hpp"

namespace bregman {
namespace {

// How many well-measured weights each prior is worth. Chosen by held-out loss over public tables.
constexpr double kVariablePriorCount = 4, kColumnPriorCount = 2;
constexpr int kFixedPointRounds = 3;  // at each level; more changed no held-out loss
// On separable classes or an exact fit, the variances would otherwise grow in every round.
constexpr double kMostGrowth = 1e3;

struct Posterior {
  Eigen::ArrayXd squares;  // of each column's weights, in units of the dispersion
  Eigen::ArrayXd counts;   // how many of them the rows determine
};

Posterior posterior_under(const VariableFit& fit, const Eigen::ArrayXd& variances,
                          const Watch& watch) {
  const Matrix pull = fit.products * fit.weights + fit.weights / fit.C;
  Cholesky cholesky;
  cholesky.matrix() = fit.products;
  cholesky.matrix().diagonal().array() += variances.inverse();
  cholesky.factor(watch);
  Matrix inverse = Matrix::Identity(variances.size(), variances.size());
  cholesky.solve_rows(inverse, watch);
  return {(inverse * pull).rowwise().squaredNorm() / fit.dispersion,
          double(fit.free_scores) * (1 - inverse.diagonal().array() / variances).max(0.0)};
}

}  // namespace

Vector adapted_scales(const VariableFit& fit, const Watch& watch) {
  const double largest = kMostGrowth * fit.C;
  Eigen::ArrayXd variances = Eigen::ArrayXd::Constant(fit.weights.rows(), fit.C);
  for (int round = 0; round < kFixedPointRounds; ++round) {
    const auto [squares, counts] = posterior_under(fit, variances, watch);
    const double variance =
        (kVariablePriorCount * fit.C + squares.sum()) / (kVariablePriorCount + counts.sum());
    variances.setConstant(std::min(variance, largest));
  }
  const Eigen::ArrayXd of_variable = variances;
  for (int round = 0; round < kFixedPointRounds; ++round) {
    const auto [squares, counts] = posterior_under(fit, variances, watch);
    variances = (kColumnPriorCount * of_variable + squares) / (kColumnPriorCount + counts);
    variances = variances.min(largest);
  }
  if (!variances.allFinite()) return Vector::Ones(variances.size());
  return (variances / fit.C).sqrt();
}

}  // namespace bregman
