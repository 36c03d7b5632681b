#include "bregman/pooling/covariance.hpp"

#include "bregman/numerics/kernels.hpp"

namespace bregman {

void DepartureCovariance::update(const SegmentMatrix& x, const Matrix& curvature,
                                 const Vector& spread, const Watch& watch) {
  x.rare_squares(curvature, diagonal_);
  diagonal_ = (1 + diagonal_.array().colwise() * spread.array().square()).inverse();
  blocks_.resize(curvature.cols());
  for (Index c = 0; c < curvature.cols(); ++c) {
    curvature_ = curvature.col(c);
    if (2 * x.block().rows() < x.block().cols()) {
      invert_by_rows(x.block(), spread, blocks_[c], watch);
    } else {
      invert_by_columns(x.block(), spread, blocks_[c], watch);
    }
  }
}

void DepartureCovariance::invert_by_columns(const Matrix& x, const Vector& spread, Matrix& out,
                                            const Watch& watch) {
  Matrix& system = cholesky_.matrix();
  weighted_products(ColumnBlock::of(x), nullptr, curvature_, system, watch);
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = j; i < x.cols(); ++i) system(i, j) *= spread[i] * spread[j];
    system(j, j) += 1;
  }
  cholesky_.factor(watch);
  out.setIdentity(x.cols(), x.cols());
  cholesky_.solve_rows(out, watch);
}

// Woodbury's identity: inverse(I + Z'Z) = I - Z' inverse(I + ZZ') Z.
void DepartureCovariance::invert_by_rows(const Matrix& x, const Vector& spread, Matrix& out,
                                         const Watch& watch) {
  z_ = curvature_.col(0).cwiseMax(0).cwiseSqrt().asDiagonal() * x *
       spread.head(x.cols()).asDiagonal();
  solved_ = z_.transpose();
  cholesky_.matrix().noalias() = z_ * solved_;
  cholesky_.matrix().diagonal().array() += 1;
  cholesky_.factor(watch);
  cholesky_.solve_rows(solved_, watch);
  out.setIdentity(x.cols(), x.cols());
  out.noalias() -= solved_ * z_;
}

void DepartureCovariance::multiply(const Matrix& v, Matrix& out) const {
  out = v.cwiseProduct(diagonal_);
  for (Index c = 0; c < v.cols(); ++c) {
    const Index size = blocks_[c].rows();
    for (Index j = 0; j < size; ++j) out(j, c) = blocks_[c].col(j).dot(v.col(c).head(size));
  }
}

}  // namespace bregman
