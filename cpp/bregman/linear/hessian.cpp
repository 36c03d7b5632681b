#include "bregman/linear/hessian.hpp"

namespace bregman {

void FreeCoordinates::assemble(const Matrix& products, IndexSpan positions, const Vector& ridges,
                               Matrix& hessian) const {
  const Index columns = length(positions), pairs = Loss::pair_index(count, 0);
  hessian.resize(columns * count, columns * count);
  const bool ordered = std::ranges::is_sorted(positions);
  for (Index j = 0; j < columns; ++j) {
    for (Index e = 0; e < count; ++e) {
      double* out = &hessian(0, j * count + e);
      for (Index c = 0; c < count; ++c) {
        const Index pair = Loss::pair_index(std::max(c, e), std::min(c, e));
        const double* below = &products(0, positions[j] * pairs + pair);
        for (Index i = j; i < columns; ++i) {
          out[i * count + c] = ordered || positions[i] >= positions[j]
                                   ? below[positions[i]]
                                   : products(positions[j], positions[i] * pairs + pair);
        }
        out[j * count + c] += ridges[j] * ridge(c, e);
      }
    }
  }
}

double Metric::cost(const LinearProblem& problem, IndexSpan columns, Level level) {
  const double pass = problem.design.cost(columns), count = double(columns.size());
  if (level == kDiagonal) return 8 * pass;
  const double scores = level == kExact ? problem.loss.free_width() : 1, size = count * scores;
  if (size > kLargestSystem) return kInfinity;
  const double pairs = scores * (scores + 1) / 2;
  return pairs * (count / 2 + 4) * (pass + problem.design.rows()) + size * size * (size / 3 + 40);
}

void Metric::update(const LinearProblem& problem, IndexSpan columns, const LossState& state,
                    Level level) {
  if (level != kExact) {
    problem.loss.own_curvature(state, curvature_);
    return update(problem, columns, curvature_, intercept_ridge(state), level);
  }
  level_ = kExact;
  problem.loss.curvature(state, curvature_);
  problem.design.products(columns, {}, curvature_, products_, problem.watch);
  diagonal_.setConstant(length(columns), 1 / problem.C);
  diagonal_[0] = intercept_ridge(state);
  if (positions_.size() != columns.size()) positions_ = first_indices(length(columns));
  FreeCoordinates(problem.loss).assemble(products_, positions_, diagonal_, cholesky_.matrix());
  cholesky_.factor(problem.watch);
}

void Metric::update(const LinearProblem& problem, IndexSpan columns, const Matrix& row_curvature,
                    double on_intercept, Level level) {
  level_ = level;
  mean_curvature_ = row_curvature.rowwise().mean();
  diagonal_.setConstant(length(columns), 1 / problem.C);
  diagonal_[0] = on_intercept;
  if (level == kShared) {
    problem.design.products(columns, {}, mean_curvature_, cholesky_.matrix(), problem.watch);
    cholesky_.matrix().diagonal() += diagonal_;
    return cholesky_.factor(problem.watch);
  }
  const double total = mean_curvature_.sum();
  for (Index j = 0; j < length(columns); ++j) {
    if (j % 16 == 15) problem.watch.check();
    diagonal_[j] += problem.design.weighted_square(columns[j], mean_curvature_.col(0), total);
  }
}

void Metric::solve(const Loss& loss, Matrix& gradient) {
  if (level_ == kDiagonal) {
    gradient.array().colwise() /= diagonal_.array();
  } else if (level_ == kShared) {
    for (Index c = 0; c < gradient.cols(); ++c) cholesky_.solve(&gradient(0, c));
  } else {
    const FreeCoordinates coordinates(loss);
    coordinates.from_gradient(gradient, free_);
    cholesky_.solve(free_.data());
    coordinates.to_weights(free_, gradient);
  }
}

}  // namespace bregman
