// Products of the caller's rows with one vector of weights, for prediction. Each writes
// out[i * stride] = level + (row first + i) . weights, for i below `count`.
#pragma once

#include "bregman/data/input.hpp"
#include "bregman/numerics/pack.hpp"

namespace bregman {

struct RowRun {
  static constexpr Index kLongest = 512;
  Index first, count;
};

template <class Scalar>
void multiply_rows(const DenseInput<Scalar>& x, RowRun run, Values weights, double level,
                   double* out, Index stride) {
  const Scalar* data = x.data + run.first * x.row_stride;
  if (x.column_stride == 1) {
    for (Index i = 0; i < run.count; ++i, data += x.row_stride) {
      Pack sums = 0.0;
      Index j = 0;
      for (; j + Pack::kSize <= length(weights); j += Pack::kSize) {
        double lanes[Pack::kSize];
        for (Index lane = 0; lane < Pack::kSize; ++lane) lanes[lane] = data[j + lane];
        sums = fused(Pack::load(lanes), Pack::load(&weights[j]), sums);
      }
      double sum = level + sums.sum();
      for (; j < length(weights); ++j) sum += data[j] * weights[j];
      out[i * stride] = sum;
    }
    return;
  }
  double sums[RowRun::kLongest];
  std::fill_n(sums, run.count, level);
  for (const double weight : weights) {
    for (Index i = 0; i < run.count; ++i) sums[i] += weight * data[i * x.row_stride];
    data += x.column_stride;
  }
  for (Index i = 0; i < run.count; ++i) out[i * stride] = sums[i];
}

inline void multiply_rows(const SparseInput& x, RowRun run, Values weights, double level,
                          double* out, Index stride) {
  for (Index i = 0; i < run.count; ++i) {
    double sum = level;
    for (Index e = x.row_start[run.first + i]; e < x.row_start[run.first + i + 1]; ++e) {
      sum += x.value[e] * weights[x.column[e]];
    }
    out[i * stride] = sum;
  }
}

}  // namespace bregman
