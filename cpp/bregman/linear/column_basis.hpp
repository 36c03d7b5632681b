#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// A basis of the span of some columns, the intercept's first, in the sample's weighted norm. A
// pivoted Cholesky factor of their Gram matrix finds the "clear" members. Squaring hides whatever
// is fainter, so each other column is then checked against the rows themselves.
class ColumnBasis {
 public:
  ColumnBasis(const LinearProblem& problem, IndexSpan columns);

  // The weights whose scores are the least-squares fit of values / sample weight. Returns the
  // squared norm of those scores.
  double project(const Matrix& weighted_values, Matrix& weights) const;

  bool has_dependent_columns() const { return !dependent_.empty(); }
  // Moves weights that `project` gave to the shortest ones with the same scores. The intercept's
  // does not count, and is left to be fitted again.
  void shorten(Matrix& weights) const;

 private:
  struct Faint {
    Vector direction, image;  // weights, and their scores, of unit norm
  };

  Matrix factor_gram();
  void solve_clear(Matrix& correlation) const;
  void examine(IndexSpan others, Matrix coordinates);
  void classify(Index position, Vector& direction, Eigen::Ref<Vector> image);
  double noise(const Vector& direction) const;

  const LinearProblem& problem_;
  IndexSpan columns_;
  // Positions among the columns. The basis lists the clear ones, then the faint ones.
  Indices basis_, dependent_, clear_columns_;
  Matrix lower_;  // the factor of the clear columns' Gram matrix
  std::vector<Faint> faint_;
  std::vector<Vector> recipes_;  // each dependent column, in terms of the basis up to then
};

}  // namespace bregman
