// The one rule for a column's centre and scale, and for when it is a constant.
#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// Finite values with their weights. Cells that are not listed are zeros, of total weight `absent`.
struct WeightedColumn {
  Values values;
  const double* weights;
  double absent = 0;
};

struct ColumnScale {
  // The weighted mean and standard deviation, without the remote cells if there are any. The
  // spread is zero for a column that varies by no more than rounding.
  double center, spread;
  double reach;  // from the centre to the farthest cell, remote or not
  double norm;   // the root of the weighted sum of all cells' squared distances from the centre
  bool has_remote_cells = false;
};

// `precision` is the machine epsilon of the type in which the caller held the column. A value that
// is not finite gives a centre that is not.
ColumnScale measure_column(const WeightedColumn& column, double precision);

}  // namespace bregman
