#pragma once

#include <Eigen/Core>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bregman {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Indices = std::vector<Index>;
using IndexSpan = std::span<const Index>;
using Values = std::span<const double>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kTiny = 1e-300;  // keeps a divisor from being zero

// A fault in the caller's data. It fails one model of a batch, and is a ValueError in Python.
struct InputError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// A fault in one of the columns that the core was given, which the caller may know by a name.
struct ColumnError : InputError {
  ColumnError(Index at, const std::string& fault, const std::string& advice = "")
      : InputError("Input X " + fault + " in column " + std::to_string(at) + "." + advice),
        column(at) {}
  Index column;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

// 0, 1, ..., count - 1.
inline Indices first_indices(Index count) {
  Indices indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = i;
  return indices;
}

}  // namespace bregman
