#pragma once

#include <cstdint>

#include "bregman/additive/bins.hpp"

namespace bregman {

// One variable's place in every row, in 2 or 6 bytes. As a matrix H of rows by slots, a row has
// 1 - fraction in its slot and the fraction in the next, so each product with it is a histogram.
class BinnedColumn {
 public:
  static constexpr Index kMostSlots = 65535;

  // Every row in one slot.
  explicit BinnedColumn(Index rows = 0) : slot_(rows, 0) {}
  // No value may be an unseen level.
  BinnedColumn(const Bins& bins, const Vector& values);

  Index slots() const { return slots_; }
  bool has_fractions() const { return !fraction_.empty(); }
  // Makes a slot for each pair of this column's and the other's, with this one's varying fastest.
  // Neither may have fractions.
  void join(const BinnedColumn& other);

  // out += H[first : first + out.size()] * by_slot.
  void add_values(const Eigen::Ref<const Vector>& by_slot, Index first,
                  Eigen::Ref<Vector> out) const;
  // H' * r.
  Matrix sums(const Eigen::Ref<const Matrix>& r) const;
  // H' * diag(d) * other's H.
  Matrix cross_sums(const BinnedColumn& other, const double* d) const;
  // out_i += H_i * table * (other's H_i)'.
  void add_forms(const BinnedColumn& other, const Matrix& table, Vector& out) const;
  // The sum over rows of d * (H * by_slot)^2.
  double weighted_square(const Vector& by_slot, const double* d) const;

 private:
  static constexpr double kFractionUnit = 0x1p-32;
  static constexpr Index kBlock = 512;  // rows that stay in cache

  Index rows() const { return length(slot_); }
  double fraction(Index row) const { return kFractionUnit * fraction_[row]; }

  Index slots_ = 1;
  std::vector<std::uint16_t> slot_;
  std::vector<std::uint32_t> fraction_;  // empty if all are zero
};

}  // namespace bregman
