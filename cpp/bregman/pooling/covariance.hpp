#pragma once

#include "bregman/numerics/cholesky.hpp"
#include "bregman/pooling/segment_matrix.hpp"

namespace bregman {

// The covariance of a segment's departures, in units of their prior spread: the inverse of
// I + Z'Z, where Z is X with its columns times the spreads and its rows times the root of the
// curvature. It leaves out the coupling between scores, and that of the rare columns, so it is
// exact only for one score and no rare column.
class DepartureCovariance {
 public:
  void update(const SegmentMatrix& x, const Matrix& curvature, const Vector& spread,
              const Watch& watch);

  bool is_exact() const { return blocks_.size() == 1 && blocks_[0].rows() == diagonal_.rows(); }
  void multiply(const Matrix& v, Matrix& out) const;

  // For the dense block of columns, and for each rare column.
  const Matrix& block(Index score) const { return blocks_[score]; }
  double rare(Index column, Index score) const { return diagonal_(column, score); }

 private:
  void invert_by_columns(const Matrix& x, const Vector& spread, Matrix& out, const Watch& watch);
  void invert_by_rows(const Matrix& x, const Vector& spread, Matrix& out, const Watch& watch);

  std::vector<Matrix> blocks_;
  Matrix diagonal_, curvature_, z_, solved_;
  Cholesky cholesky_;
};

}  // namespace bregman
