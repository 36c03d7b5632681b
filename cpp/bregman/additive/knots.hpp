// Where a number's knots, or its candidates for cuts, go.
#pragma once

#include "bregman/numerics/sort.hpp"

namespace bregman {

// A variable's distinct values in rising order, each with its share of the rows' importance.
struct Distribution {
  std::vector<double> values, share;
  double blur = 0;

  // Rows of no importance are left out. The others must be finite. Values that differ by no more
  // than `blur` of their size count as the least of them.
  static Distribution of(const Vector& x, const Vector& importance, double blur, Sorter& sorter,
                         const Watch& watch);
};

// Knots for about this many pieces. They are values of the variable, so none repeats.
std::vector<double> place_knots(const Distribution& distribution, Index pieces);

// The roundest number near each knot but the first. Every interval between them holds a value.
std::vector<double> place_cuts(const Distribution& distribution, Index pieces);

}  // namespace bregman
