#pragma once

#include "bregman/additive/bins.hpp"

namespace bregman {

// One variable's columns, as functions of its slots. Each is centred over the training rows.
//
// Ramp j is 1 on the ordinary slots above j, so its weight is a rise, and a monotone effect is a
// sign on each weight. The trend is a weighted mean of the ramps. It lets a steady rise cost little
// under a ridge that stays separable. Indicators serve levels, special codes and missing cells.
// The columns come in that order, and both maps below take time in proportion to the slots.
class Basis {
 public:
  static constexpr Index kNone = -1;

  // The intercept's: one slot, and a column of ones.
  Basis();
  // `mass` is each slot's weight. Levels with the same entry of `group_of` share an indicator.
  Basis(const Bins& bins, const Vector& mass, bool with_trend, IndexSpan group_of = {});

  Index slots() const { return length(indicator_of_); }
  Index width() const { return scale_.size(); }
  // How many of the first columns rise with the variable.
  Index ordered() const { return ramps_ + has_trend(); }

  // The slots' values under some weights, which have a row for each column.
  Matrix expand(const Matrix& weights) const;
  // The transpose: sums over the columns, from sums over the slots.
  Matrix reduce(const Matrix& by_slot) const;
  Vector column(Index j) const;

  // For each slot: its own column or kNone, that column's scale, and the trend's rise up to it.
  Matrix priors() const;
  // The root mean square of the terms that a product with a column adds up, before they cancel.
  double magnitude(Index j) const;
  void rescale(const Vector& factors) { scale_.array() *= factors.array(); }

 private:
  bool has_trend() const { return share_.size() > 0; }
  void add_ramps(const Bins& bins, const Vector& mass, bool with_trend);
  void add_indicators(const Bins& bins, const Vector& mass, IndexSpan group_of);

  Index ramps_ = 0;
  Vector share_;          // of each ramp in the trend
  Indices indicator_of_;  // each slot's column, or kNone
  Vector mean_, scale_;   // for each column. A ramp's mean is over the ordinary rows
};

}  // namespace bregman
