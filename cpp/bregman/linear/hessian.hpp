#pragma once

#include "bregman/linear/problem.hpp"
#include "bregman/numerics/cholesky.hpp"

namespace bregman {

// With several scores, adding one vector to every class's weights changes no loss, and the optimal
// weights sum to zero over the classes. Newton systems are therefore solved in "free" coordinates:
// each class's weights less the last class's, with a column's coordinates adjacent.
struct FreeCoordinates {
  Index width, count;  // scores, and free coordinates, for each column

  explicit FreeCoordinates(const Loss& loss) : width(loss.width()), count(loss.free_width()) {}

  // An entry of the ridge's matrix in these coordinates.
  double ridge(Index c, Index e) const { return (c == e) - (width > 1 ? 1.0 / width : 0.0); }

  void from_gradient(const Matrix& gradient, Vector& free) const {
    free.resize(gradient.rows() * count);
    free.reshaped(count, gradient.rows()) = gradient.leftCols(count).transpose();
  }

  void from_weights(const Matrix& weights, Vector& free) const {
    from_gradient(weights, free);
    if (width > 1) free.reshaped(count, weights.rows()).rowwise() -= weights.col(count).transpose();
  }

  void to_weights(const Vector& free, Matrix& weights) const {
    weights.resize(free.size() / count, width);
    for (Index j = 0; j < weights.rows(); ++j) {
      const double mean = width > 1 ? free.segment(j * count, count).sum() / width : 0;
      for (Index c = 0; c < width; ++c)
        weights(j, c) = (c < count ? free[j * count + c] : 0) - mean;
    }
  }

  // Writes the lower triangle of the Hessian on some positions of a list of columns, given
  // Design::products for the whole list and the ridge for each position.
  void assemble(const Matrix& products, IndexSpan positions, const Vector& ridges,
                Matrix& hessian) const;
};

// A ridge that keeps the intercept's equations solvable where a link is level.
inline double intercept_ridge(const LossState& state) { return 1e-10 * state.value + 1e-200; }

// An approximation to the objective's Hessian, from the cheapest to the exact one.
class Metric {
 public:
  enum Level { kDiagonal, kShared, kExact };  // kShared: one matrix serves every class
  static constexpr Index kLargestSystem = 8192;

  // Multiplications to build a level, or infinity if it is too large to hold.
  static double cost(const LinearProblem& problem, IndexSpan columns, Level level);

  void update(const LinearProblem& problem, IndexSpan columns, const LossState& state, Level level);
  // An inexact level, from the curvature of each row.
  void update(const LinearProblem& problem, IndexSpan columns, const Matrix& row_curvature,
              double on_intercept, Level level);

  // Applies the inverse to a gradient.
  void solve(const Loss& loss, Matrix& gradient);

  const Cholesky& cholesky() const { return cholesky_; }
  const Matrix& pair_curvature() const { return curvature_; }  // after an exact update

 private:
  Level level_ = kDiagonal;
  Cholesky cholesky_;
  Matrix curvature_, mean_curvature_, products_;
  Vector diagonal_, free_;
  Indices positions_;
};

}  // namespace bregman
