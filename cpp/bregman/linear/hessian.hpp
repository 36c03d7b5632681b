#pragma once

#include "bregman/linear/curvature.hpp"
#include "bregman/numerics/signed_quadratic.hpp"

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
  // Curvature::products for the whole list and the ridge for each position.
  void assemble(const Matrix& products, IndexSpan positions, const Vector& ridges,
                Matrix& hessian) const;
};

// A ridge that keeps the intercept's equations solvable where a link is level. A loss in the units
// of a target says nothing about curvature, so the ridge is also held below the loss's own.
inline double intercept_ridge(const Loss& loss, const LossState& state) {
  constexpr double kShare = 1e-10, kLeast = 1e-200;
  return kShare * std::min(state.value, loss.typical_curvature()) + kLeast;
}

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

  // Applies the inverse to a gradient, regardless of signs.
  void solve(const Loss& loss, Matrix& gradient);

  // The best step in this metric from weights that keep their signs, to others that do.
  void signed_step(const LinearProblem& problem, IndexSpan columns, const Matrix& weights,
                   const Matrix& gradient, Matrix& step);
  // After that: 0 for each weight that it holds at zero and 1 for the others, and the inverse on
  // those others alone.
  const Vector& free_mask() const { return free_mask_; }
  void solve_free(Matrix& gradient);

  // Of the whole matrix, above the diagonal level. Under signs it is factored on demand.
  const Cholesky& cholesky();
  Curvature& curvature() { return curvature_; }  // after an exact update

 private:
  Matrix& matrix_for(const LinearProblem& problem);
  void finish(const LinearProblem& problem);

  Level level_ = kDiagonal;
  Cholesky cholesky_;
  SignedQuadratic signed_;
  bool is_factored_ = false;
  Watch watch_;
  Curvature curvature_;
  Matrix own_curvature_, mean_curvature_, products_;
  Vector diagonal_, free_, signs_, free_mask_;
  Indices positions_;
};

}  // namespace bregman
