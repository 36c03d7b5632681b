// Views of the caller's arrays. They own nothing.
#pragma once

#include <cstdint>
#include <variant>

#include "bregman/base/types.hpp"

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

// Sample weights. None at all means that every row counts once.
struct Weights {
  Values values;

  double operator[](Index row) const {
    if (values.empty()) return 1.0;
    const double weight = values[row];
    require(weight >= 0 && weight < kInfinity,
            "sample_weight contains NaN, infinity or a negative value.");
    return weight;
  }
};

inline constexpr const char* kNoWeight = "Every sample_weight is zero, so there is nothing to fit.";

}  // namespace bregman
