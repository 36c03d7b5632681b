// Register-tiled products of tall, thin matrices. Columns are chosen by index, so that working on
// a subset of features copies nothing. Row counts are multiples of the pack size.
#pragma once

#include "bregman/base/interrupt.hpp"

namespace bregman {

// Column-major storage, or some of its columns.
struct ColumnBlock {
  const double* data;
  Index stride, count;
  const Index* chosen = nullptr;

  const double* operator[](Index j) const { return data + (chosen ? chosen[j] : j) * stride; }

  static ColumnBlock of(const Matrix& matrix) {
    return {matrix.data(), matrix.rows(), matrix.cols()};
  }
};

// out = a * w.
void multiply_columns(ColumnBlock a, Index rows, const Matrix& w, Matrix& out, const Watch& watch);

// out = a' * b.
void correlate_columns(ColumnBlock a, ColumnBlock b, Index rows, Matrix& out, const Watch& watch);

// out(i, j * d.cols() + q) = sum over rows of a_i * b_j * d_q. Without b, it stands for a, and only
// the entries with i >= j are valid.
void weighted_products(ColumnBlock a, const ColumnBlock* b, const Matrix& d, Matrix& out,
                       const Watch& watch);

}  // namespace bregman
