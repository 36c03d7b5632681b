// Views of the caller's arrays. They own nothing.
#pragma once

#include <cstdint>
#include <variant>

#include "bregman/base/weights.hpp"

namespace bregman {

template <class Scalar>
struct DenseInput {
  const Scalar* data;
  Index row_stride, column_stride;
};

// Compressed rows, without repeated entries.
struct SparseInput {
  const Index* row_start;
  const std::int32_t* column;
  const double* value;
};

struct Features {
  std::variant<DenseInput<double>, DenseInput<float>, SparseInput> matrix;
  Index rows = 0, columns = 0;
  std::span<const bool> scaled;  // whether each column is brought to unit variance
  Values epsilons;               // of the type that each column came in; if empty, the matrix's own
  bool allow_missing = false;    // whether NaN stands for the column's mean
};

}  // namespace bregman
