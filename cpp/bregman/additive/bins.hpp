// Where a variable's value falls among its slots. Fitting and prediction both read this.
#pragma once

#include <algorithm>
#include <cmath>

#include "bregman/data/input.hpp"

namespace bregman {

enum class Form { kCurve, kSteps, kLevels };

// A value's effect is that of its slot, plus `fraction` of the way to the next slot's.
struct Place {
  Index slot = 0;
  double fraction = 0;
};

// The ordinary slots come first: a curve's knots, the intervals around a step function's cuts, or
// a category's levels. One slot for each special code follows, and then one for missing cells.
struct Bins {
  static constexpr Index kUnseen = -1;

  Form form;
  Values edges;  // rising: the knots, the cuts or the levels' codes
  Values special;

  Index ordinary() const { return length(edges) + (form == Form::kSteps); }
  Index slots() const { return ordinary() + length(special) + 1; }

  bool is_ordinary(double x) const {
    return !std::isnan(x) && std::ranges::find(special, x) == special.end();
  }

  // Writes the place of each value. Some hundreds at a time stay in cache.
  void locate(Values x, Place* places) const;
};

// out[i] is the cell of a dense matrix in row row_of(i). NaN is a missing cell.
template <class RowOf>
void read_column(const Features& features, Index column, RowOf row_of, std::span<double> out) {
  const auto gather = [&](const auto& input) {
    const auto* cells = input.data + column * input.column_stride;
    for (Index i = 0; i < length(out); ++i) out[i] = cells[row_of(i) * input.row_stride];
  };
  if (const auto* single = std::get_if<DenseInput<float>>(&features.matrix)) {
    gather(*single);
  } else {
    gather(std::get<DenseInput<double>>(features.matrix));
  }
  if (Eigen::Map<Eigen::ArrayXd>(out.data(), length(out)).isInf().any()) {
    throw ColumnError(column, "contains infinity");
  }
}

}  // namespace bregman
