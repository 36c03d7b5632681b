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
  constexpr double kDiagonalPasses = 8;  // one column at a time is slower than a tiled product
  constexpr double kEntryCost = 40;      // of assembling and solving, for each entry of a matrix
  if (level == kDiagonal) return kDiagonalPasses * problem.design.cost(columns);
  const double scores = level == kExact ? problem.loss.free_width() : 1;
  const double size = length(columns) * scores, pairs = scores * (scores + 1) / 2;
  if (size > kLargestSystem) return kInfinity;
  return pairs * problem.design.products_cost(columns) + size * size * (size / 3 + kEntryCost);
}

Matrix& Metric::matrix_for(const LinearProblem& problem) {
  return problem.penalty.has_signs() ? signed_.matrix() : cholesky_.matrix();
}

void Metric::finish(const LinearProblem& problem) {
  watch_ = problem.watch;
  is_factored_ = !problem.penalty.has_signs();
  if (is_factored_) cholesky_.factor(watch_);
}

const Cholesky& Metric::cholesky() {
  if (!is_factored_) {
    cholesky_.matrix() = signed_.matrix();
    cholesky_.factor(watch_);
    is_factored_ = true;
  }
  return cholesky_;
}

void Metric::update(const LinearProblem& problem, IndexSpan columns, const LossState& state,
                    Level level) {
  const double on_intercept = intercept_ridge(problem.loss, state);
  if (level != kExact) {
    problem.loss.own_curvature(state, own_curvature_);
    return update(problem, columns, own_curvature_, on_intercept, level);
  }
  level_ = kExact;
  curvature_.assign(problem, state);
  curvature_.products(problem, columns, {}, products_);
  diagonal_.setConstant(length(columns), problem.penalty.ridge());
  diagonal_[0] = on_intercept;
  if (positions_.size() != columns.size()) positions_ = first_indices(length(columns));
  FreeCoordinates(problem.loss).assemble(products_, positions_, diagonal_, matrix_for(problem));
  finish(problem);
}

void Metric::update(const LinearProblem& problem, IndexSpan columns, const Matrix& row_curvature,
                    double on_intercept, Level level) {
  level_ = level;
  mean_curvature_ = row_curvature.rowwise().mean();
  diagonal_.setConstant(length(columns), problem.penalty.ridge());
  diagonal_[0] = on_intercept;
  if (level == kShared) {
    Matrix& matrix = matrix_for(problem);
    problem.design.products(columns, {}, mean_curvature_, matrix, problem.watch);
    matrix.diagonal() += diagonal_;
    return finish(problem);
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
    for (Index c = 0; c < gradient.cols(); ++c) cholesky().solve(&gradient(0, c));
  } else {
    const FreeCoordinates coordinates(loss);
    coordinates.from_gradient(gradient, free_);
    cholesky().solve(free_.data());
    coordinates.to_weights(free_, gradient);
  }
}

void Metric::signed_step(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
                         const Matrix& gradient, Matrix& step) {
  signs_.resize(length(columns));
  for (Index j = 0; j < length(columns); ++j) signs_[j] = problem.penalty.sign(columns[j]);
  if (level_ == kDiagonal) {
    step = -gradient.cwiseQuotient(diagonal_);
    free_mask_ =
        (signs_.array() == 0 || signs_.array() * (weights + step).array() > 0).cast<double>();
    step = (free_mask_.array() > 0).select(step, -weights);
    return;
  }
  signed_.minimise(signs_, weights, gradient, free_, problem.watch);
  step = free_;
  free_mask_.setZero(length(columns));
  for (const Index j : signed_.free()) free_mask_[j] = 1;
}

void Metric::solve_free(Matrix& gradient) {
  if (level_ != kDiagonal) return signed_.solve_free(gradient.col(0));
  gradient.array() *= free_mask_.array() / diagonal_.array();
}

}  // namespace bregman
