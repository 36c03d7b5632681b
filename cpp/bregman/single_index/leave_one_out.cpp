#include "bregman/single_index/leave_one_out.hpp"

#include "bregman/linear/hessian.hpp"

namespace bregman {
namespace {

// x' inverse(L L') x for every row: the squared length of x' inverse(L'), a few columns at a time.
Vector inverse_lengths(const LinearProblem& problem, IndexSpan columns, const Cholesky& cholesky) {
  constexpr Index kPanel = 10;
  Vector lengths = Vector::Zero(problem.design.rows()), unused;
  Matrix upper, image;
  cholesky.inverse_diagonal(unused, upper);
  for (Index first = 0; first < length(columns); first += kPanel) {
    problem.watch.check();
    const Index end = std::min(length(columns), first + kPanel);
    problem.design.multiply(columns.first(end), upper.block(0, first, end, end - first), image,
                            problem.watch);
    for (const auto column : image.colwise()) lengths += column.cwiseAbs2();
  }
  return lengths;
}

}  // namespace

Matrix left_out_scores(const LinearProblem& problem, const Fit& fit, const Matrix& gradient,
                       const Matrix& curvature) {
  const auto unit = problem.sample.inverse_weight.array().min(1.0);
  Matrix scores = fit.scores;
  Metric metric;
  for (Index c = 0; c < scores.cols(); ++c) {
    metric.update(problem, fit.columns, curvature.col(c), intercept_ridge(problem.loss, fit.loss),
                  Metric::kShared);
    const Eigen::ArrayXd reach =
        unit * inverse_lengths(problem, fit.columns, metric.cholesky()).array();
    const auto leverage = reach * curvature.col(c).array();
    scores.col(c).array() += reach * gradient.col(c).array() / (1 - leverage).max(1e-6);
  }
  return scores;
}

// The loss is convex in the factor, so this is Newton's method within a shrinking bracket.
Tempering temper(const LinearProblem& problem, const Matrix& scores, const Matrix& center) {
  constexpr double kLeastFactor = 0.02;
  const Matrix spread = scores.rowwise() - center.row(0);
  LossState state;
  Matrix change;
  Tempering result{1, 0, 0};
  double low = kLeastFactor, high = 1;
  for (int step = 0;; ++step) {
    problem.watch.check();
    problem.loss.evaluate((result.factor * spread).rowwise() + center.row(0), state);
    result.loss = state.value;
    if (step == 0) result.untempered_loss = state.value;
    problem.loss.extrapolate(state, change = spread);
    const double slope = state.gradient.cwiseProduct(spread).sum();
    const double move = slope / (change - state.gradient).cwiseProduct(spread).sum();
    (slope > 0 ? high : low) = result.factor;
    if (step == 40 || high - low < 1e-9 || std::abs(move) < 1e-9) return result;
    result.factor -= move;
    if (!(result.factor > low && result.factor < high)) result.factor = (low + high) / 2;
  }
}

}  // namespace bregman
