#pragma once

#include "bregman/base/interrupt.hpp"

namespace bregman {

// A = L L' for a symmetric positive definite matrix. Unlike Eigen's LLT it can be interrupted, and
// survives a pivot that rounding has made non-positive by raising it. A factor and a solve measured
// 1.1 times LLT's speed at size 10, 1.4 at 30 and 100, 1.0 at 400 and 0.9 at 1,500 (AVX2).
class Cholesky {
 public:
  // The caller fills the lower triangle of this matrix, then calls factor.
  Matrix& matrix() { return lower_; }
  void factor(const Watch& watch);

  void forward(double* x) const;   // x = inverse(L) x
  void backward(double* x) const;  // x = inverse(L') x
  void solve(double* x) const {
    forward(x);
    backward(x);
  }
  void solve_rows(Matrix& rows, const Watch& watch) const;  // rows = rows * inverse(A)
  // Also leaves inverse(L'), which is upper triangular, in `scratch`.
  void inverse_diagonal(Vector& diagonal, Matrix& scratch, const Watch& watch = {}) const;
  const Vector& inverse_pivots() const { return inverse_pivot_; }  // 1 / the diagonal of L

 private:
  void factor_panel(Index first, Index count);

  Matrix lower_;
  Vector inverse_pivot_;
};

}  // namespace bregman
