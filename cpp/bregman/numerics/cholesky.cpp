#include "bregman/numerics/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "bregman/numerics/pack.hpp"

namespace bregman {
namespace {

constexpr Index kColumnsAtOnce = 4;

// target[begin, end) -= a combination of `count` columns. Entries before `begin` may change too.
void subtract_columns(double* target, const double* columns, Index stride, Index count,
                      const double* factors, Index factor_stride, Index begin, Index end) {
  const auto strips = [&](auto packs) {
    constexpr Index kRows = packs * Pack::kSize;
    for (; end - begin > kRows - Pack::kSize && end >= kRows; end -= kRows) {
      const Index row = end - kRows;
      Pack sums[packs];
      for (int p = 0; p < packs; ++p) sums[p] = Pack::load(target + row + p * Pack::kSize);
      for (Index k = 0; k < count; ++k) {
        const Pack factor = -factors[k * factor_stride];
        for (int p = 0; p < packs; ++p) {
          sums[p] =
              fused(factor, Pack::load(columns + k * stride + row + p * Pack::kSize), sums[p]);
        }
      }
      for (int p = 0; p < packs; ++p) sums[p].store(target + row + p * Pack::kSize);
    }
  };
  strips(std::integral_constant<int, 4>());
  strips(std::integral_constant<int, 2>());
  strips(std::integral_constant<int, 1>());
  for (Index i = begin; i < end; ++i) {
    double sum = target[i];
    for (Index k = 0; k < count; ++k) sum -= factors[k * factor_stride] * columns[k * stride + i];
    target[i] = sum;
  }
}

}  // namespace

// Left-looking. Whole packs run over the diagonal into the unused upper triangle.
void Cholesky::factor_panel(Index first, Index count) {
  const Index size = lower_.rows();
  for (Index j = first; j < first + count; ++j) {
    double* column = &lower_(0, j);
    subtract_columns(column, &lower_(0, first), size, j - first, &lower_(j, first), size, j, size);
    // Until now, inverse_pivot_ held the least pivot that rounding leaves meaningful.
    column[j] = std::max(inverse_pivot_[j], std::abs(column[j]));
    const double inverse = 1 / std::sqrt(column[j]);
    inverse_pivot_[j] = inverse;
    for (Index i = j; i < size; ++i) column[i] *= inverse;
  }
}

void Cholesky::factor(const Watch& watch) {
  constexpr Index kPanel = 48;  // columns that stay in cache, after one product updates them
  // A pivot is at least this share of its diagonal entry, and its inverse is finite.
  constexpr double kLeastOfDiagonal = 1e-14, kLeastPivot = 1e-290;
  const Index size = lower_.rows();
  inverse_pivot_ = (kLeastOfDiagonal * lower_.diagonal()).cwiseMax(kLeastPivot);
  lower_.triangularView<Eigen::StrictlyUpper>().setZero();
  for (Index first = 0; first < size; first += kPanel) {
    const Index count = std::min(kPanel, size - first), rest = size - first;
    if (first > 0) {
      watch.check();
      lower_.block(first, first, rest, count).noalias() -=
          lower_.block(first, 0, rest, first) * lower_.block(first, 0, count, first).transpose();
    }
    factor_panel(first, count);
  }
}

// Both substitutions take a few columns at once, since one alone would wait for the last.
void Cholesky::forward(double* __restrict x) const {
  const Index size = lower_.rows();
  for (Index first = 0; first < size; first += kColumnsAtOnce) {
    const Index end = std::min(size, first + kColumnsAtOnce);
    double known[kColumnsAtOnce] = {};
    for (Index j = first; j < end; ++j) {
      double rest = x[j];
      for (Index k = first; k < j; ++k) rest -= lower_(j, k) * known[k - first];
      known[j - first] = rest * inverse_pivot_[j];
      x[j] = known[j - first];
    }
    const double* columns = &lower_(0, first);
    for (Index i = end; i < size; ++i) {
      double sum = 0;
      for (Index k = 0; k < kColumnsAtOnce; ++k) sum += known[k] * columns[k * size + i];
      x[i] -= sum;
    }
  }
}

void Cholesky::backward(double* x) const {
  const Index size = lower_.rows();
  for (Index end = size; end > 0; end -= kColumnsAtOnce) {
    const Index first = std::max<Index>(0, end - kColumnsAtOnce);
    const double* columns = &lower_(0, first);
    Pack sums[kColumnsAtOnce] = {0.0, 0.0, 0.0, 0.0};
    Index packed = size;  // from the far end, whose entries were stored longest ago
    for (; packed - Pack::kSize >= end; packed -= Pack::kSize) {
      const Index i = packed - Pack::kSize;
      for (Index k = 0; k < kColumnsAtOnce; ++k) {
        sums[k] = fused(Pack::load(x + i), Pack::load(columns + k * size + i), sums[k]);
      }
    }
    for (Index j = end - 1; j >= first; --j) {
      double rest = x[j] - sums[j - first].sum();
      for (Index i = packed - 1; i > j; --i) rest -= lower_(i, j) * x[i];
      x[j] = rest * inverse_pivot_[j];
    }
  }
}

void Cholesky::solve_rows(Matrix& rows, const Watch& watch) const {
  const Index size = lower_.rows();
  for (Index j = 0; j < size; ++j) {
    if (j % 32 == 31) watch.check();
    subtract_columns(&rows(0, j), rows.data(), rows.rows(), j, &lower_(j, 0), size, 0, rows.rows());
    rows.col(j) *= inverse_pivot_[j];
  }
  for (Index j = size - 1; j >= 0; --j) {
    if (j % 32 == 31) watch.check();
    subtract_columns(&rows(0, j), &rows(0, j) + rows.rows(), rows.rows(), size - j - 1,
                     &lower_(j, j) + 1, 1, 0, rows.rows());
    rows.col(j) *= inverse_pivot_[j];
  }
}

// The squared lengths of the rows of inverse(L'), which is upper triangular.
void Cholesky::inverse_diagonal(Vector& diagonal, Matrix& scratch, const Watch& watch) const {
  const Index size = lower_.rows();
  scratch.setIdentity(size, size);
  diagonal.setZero(size);
  for (Index j = 0; j < size; ++j) {
    if (j % 32 == 31) watch.check();
    subtract_columns(&scratch(0, j), scratch.data(), size, j, &lower_(j, 0), size, 0, j);
    scratch.col(j) *= inverse_pivot_[j];
    diagonal += scratch.col(j).cwiseAbs2();
  }
}

}  // namespace bregman
