#include "bregman/additive/binned_column.hpp"

namespace bregman {
namespace {

// `moments` holds, for each slot in turn, its rows' sum and their sum times the fraction.
template <class Moments>
Matrix spread_over_slots(const Moments& moments) {
  const Index slots = moments.rows() / 2;
  Matrix sums(slots, moments.cols());
  for (Index c = 0; c < moments.cols(); ++c) {
    double from_below = 0;
    for (Index slot = 0; slot < slots; ++slot) {
      sums(slot, c) = moments(2 * slot, c) - moments(2 * slot + 1, c) + from_below;
      from_below = moments(2 * slot + 1, c);
    }
  }
  return sums;
}

using TwoCells = Eigen::Map<Eigen::Array2d>;

// Calls add(row, cells) for each row. Rows take turns among copies of a small table, so that those
// of one cell need not wait for each other.
template <class Add>
Matrix histogram(Index rows, Index height, Index width, const Add add) {
  constexpr Index kCopies = 4, kRowsForEachCell = 8, kCellsInCache = 16384;
  const Index cells = height * width;
  const bool copied = cells <= std::min(rows / kRowsForEachCell, kCellsInCache / kCopies);
  Matrix tables = Matrix::Zero(cells, copied ? kCopies : 1);
  double* const first = tables.data();
  const Index apart = copied ? cells : 0;
  Index i = 0;
  for (; i + kCopies <= rows; i += kCopies) {
    for (Index copy = 0; copy < kCopies; ++copy) add(i + copy, first + copy * apart);
  }
  for (; i < rows; ++i) add(i, first);
  for (Index copy = 1; copy < tables.cols(); ++copy) tables.col(0) += tables.col(copy);
  return Eigen::Map<Matrix>(first, height, width);
}

}  // namespace

BinnedColumn::BinnedColumn(const Bins& bins, const Vector& values)
    : slots_(bins.slots()), slot_(values.size()) {
  constexpr double kLargestFraction = 1 / kFractionUnit - 1;
  if (bins.form == Form::kCurve) fraction_.resize(values.size());
  Place places[kBlock];
  for (Index first = 0; first < rows(); first += kBlock) {
    const Index count = std::min(kBlock, rows() - first);
    bins.locate({&values[first], std::size_t(count)}, places);
    for (Index i = 0; i < count; ++i) slot_[first + i] = std::uint16_t(places[i].slot);
    for (Index i = 0; i < count && has_fractions(); ++i) {
      const double units = places[i].fraction / kFractionUnit + 0.5;
      fraction_[first + i] = std::uint32_t(std::min(kLargestFraction, units));
    }
  }
  if (std::ranges::count(fraction_, 0u) == length(fraction_)) decltype(fraction_)().swap(fraction_);
}

void BinnedColumn::add_values(const Eigen::Ref<const Vector>& by_slot, Index first,
                              Eigen::Ref<Vector> out) const {
  const std::uint16_t* slot = slot_.data() + first;
  if (!has_fractions()) {
    for (Index i = 0; i < out.size(); ++i) out[i] += by_slot[slot[i]];
    return;
  }
  Vector rise = Vector::Zero(slots_);
  rise.head(slots_ - 1) = kFractionUnit * (by_slot.tail(slots_ - 1) - by_slot.head(slots_ - 1));
  const std::uint32_t* units = fraction_.data() + first;
  for (Index i = 0; i < out.size(); ++i) out[i] += by_slot[slot[i]] + units[i] * rise[slot[i]];
}

void BinnedColumn::join(const BinnedColumn& other) {
  for (Index i = 0; i < rows(); ++i) slot_[i] += std::uint16_t(slots_ * other.slot_[i]);
  slots_ *= other.slots_;
}

Matrix BinnedColumn::sums(const Eigen::Ref<const Matrix>& r) const {
  Matrix moments(2 * slots_, r.cols());
  for (Index c = 0; c < r.cols(); ++c) {
    const double* given = r.col(c).data();
    const auto add_both = [&](Index i, double* cells) {
      TwoCells{cells + 2 * slot_[i]} += Eigen::Array2d(given[i], given[i] * fraction(i));
    };
    const auto add_one = [&](Index i, double* cells) { cells[2 * slot_[i]] += given[i]; };
    moments.col(c) = has_fractions() ? histogram(rows(), 2 * slots_, 1, add_both)
                                     : histogram(rows(), 2 * slots_, 1, add_one);
  }
  return spread_over_slots(moments);
}

Matrix BinnedColumn::cross_sums(const BinnedColumn& other, const double* d) const {
  if (!has_fractions() && other.has_fractions()) return other.cross_sums(*this, d).transpose();
  const std::uint16_t *own = slot_.data(), *across = other.slot_.data();
  const Index height = slots_;
  if (!has_fractions()) {
    return histogram(rows(), height, other.slots_,
                     [=](Index i, double* cells) { cells[own[i] + height * across[i]] += d[i]; });
  }
  // Vector stores may alias anything, so these loops read nothing through a member.
  const std::uint32_t *units = fraction_.data(), *other_units = other.fraction_.data();
  const auto moments = [=](Index i) {
    return Eigen::Array2d(d[i], d[i] * (kFractionUnit * units[i]));
  };
  if (!other.has_fractions()) {
    return spread_over_slots(
        histogram(rows(), 2 * height, other.slots_, [=](Index i, double* cells) {
          TwoCells{cells + 2 * (own[i] + height * across[i])} += moments(i);
        }));
  }
  const Matrix both = histogram(rows(), 2 * height, 2 * other.slots_, [=](Index i, double* cells) {
    const Eigen::Array2d first = moments(i), second = first * (kFractionUnit * other_units[i]);
    double* cell = cells + 2 * (own[i] + 2 * height * across[i]);
    TwoCells{cell} += first;
    TwoCells{cell + 2 * height} += second;
  });
  return spread_over_slots(spread_over_slots(both).transpose()).transpose();
}

void BinnedColumn::add_forms(const BinnedColumn& other, const Matrix& table, Vector& out) const {
  if (!has_fractions()) {
    if (other.has_fractions()) return other.add_forms(*this, table.transpose(), out);
    for (Index i = 0; i < rows(); ++i) out[i] += table(slot_[i], other.slot_[i]);
    return;
  }
  Matrix wider = Matrix::Zero(slots_ + 1, other.slots_ + 1);
  wider.topLeftCorner(slots_, other.slots_) = table;
  const bool both = other.has_fractions();
  for (Index i = 0; i < rows(); ++i) {
    double* cell = &wider(slot_[i], other.slot_[i]);
    Eigen::Array2d ends = TwoCells{cell};
    if (both) ends += other.fraction(i) * (TwoCells{cell + wider.rows()} - ends);
    out[i] += ends[0] + fraction(i) * (ends[1] - ends[0]);
  }
}

double BinnedColumn::weighted_square(const Vector& by_slot, const double* d) const {
  Vector values;
  double sum = 0;
  for (Index first = 0; first < rows(); first += kBlock) {
    values.setZero(std::min(kBlock, rows() - first));
    add_values(by_slot, first, values);
    sum += values.cwiseAbs2().dot(Eigen::Map<const Vector>(d + first, values.size()));
  }
  return sum;
}

}  // namespace bregman
