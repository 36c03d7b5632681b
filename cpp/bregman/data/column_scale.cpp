#include "bregman/data/column_scale.hpp"

#include "bregman/numerics/pack.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {
namespace {

// Cells are remote if they hold at most this share of the weight, and a gap of kRemoteGap times
// range * (range / deviation) parts them from the rest. That is 35 ranges beyond a normal sample.
// The last factor is large where the rest has a long tail of its own, in which gaps are ordinary.
constexpr double kRemoteShare = 0.1, kRemoteGap = 5;
// Each round of the search sets aside the cells beyond this share of the farthest one's distance.
// Remote cells draw the mean at most a ninth of that distance from the rest, so the rest stays.
constexpr double kPeel = 0.25;
// A constant varies by up to 8 roundings of its own type, or by 32 of a double, in which longer
// calculations are made. Below the least spread, squares would underflow.
constexpr double kOwnRoundings = 8, kDoubleRoundings = 32, kLeastSpread = 1e-150;

// Sums over some cells, about a pivot.
struct Cells {
  double pivot, weight = 0, sum = 0, squares = 0, low = kInfinity, high = -kInfinity;

  double mean() const { return pivot + sum / weight; }
  double deviation() const {
    return std::sqrt(std::max(0.0, (squares - sum * (sum / weight)) / weight));
  }
  double range() const { return high - low; }
  double reach(double from) const { return std::max(high - from, from - low); }
  bool is_constant(double precision) const {
    const double noise = std::max(kOwnRoundings * precision, kDoubleRoundings * kEpsilon);
    return range() <= noise * std::abs(mean()) || range() < kLeastSpread;
  }
};

// The sums of Cells, in the lanes of a register.
struct CellPacks {
  Pack weight = 0.0, sum = 0.0, squares = 0.0, low = kInfinity, high = -kInfinity;

  template <bool kAll>
  EIGEN_ALWAYS_INLINE void add(Pack x, Pack w, Pack pivot, Pack radius) {
    const Pack distance = x - pivot, size = abs(distance);
    const Pack counted = kAll ? w : if_less(size, radius, w, 0.0), moment = counted * distance;
    weight += counted;
    sum += moment;
    squares = fused(moment, distance, squares);
    low = min(low, kAll ? x : if_less(size, radius, x, kInfinity));
    high = max(high, kAll ? x : if_less(size, radius, x, -kInfinity));
  }
};

// With kAll, of every cell. Otherwise of those that are nearer to the pivot than `radius`.
template <bool kAll>
Cells sum_cells(const WeightedColumn& column, double pivot, double radius = kInfinity) {
  constexpr Index kStride = 2 * Pack::kSize;  // two sets of sums, so that neither waits for itself
  Cells cells{pivot};
  const Index count = length(column.values), whole = count - count % kStride;
  if (whole > 0) {
    const double *x = column.values.data(), *w = column.weights;
    CellPacks a, b;
    for (Index i = 0; i < whole; i += kStride) {
      a.add<kAll>(Pack::load(x + i), Pack::load(w + i), pivot, radius);
      b.add<kAll>(Pack::load(x + i + Pack::kSize), Pack::load(w + i + Pack::kSize), pivot, radius);
    }
    cells = {pivot,
             (a.weight + b.weight).sum(),
             (a.sum + b.sum).sum(),
             (a.squares + b.squares).sum(),
             min(a.low, b.low).least(),
             max(a.high, b.high).greatest()};
  }
  const auto add = [&](double x, double w) {
    const double distance = x - pivot;
    if (!kAll && !(std::abs(distance) < radius)) return;
    cells.weight += w;
    cells.sum += w * distance;
    cells.squares += w * distance * distance;
    cells.low = std::min(cells.low, x);
    cells.high = std::max(cells.high, x);
  };
  for (Index i = whole; i < count; ++i) add(column.values[i], column.weights[i]);
  if (column.absent > 0) add(0, column.absent);
  return cells;
}

// Sums about a pivot far from the mean lose the deviation's digits, so they are taken again.
Cells recentred(const WeightedColumn& column, Cells cells) {
  constexpr double kMostCancelled = 0.99;  // of the squares: two digits
  if (cells.sum * (cells.sum / cells.weight) <= kMostCancelled * cells.squares) return cells;
  const double mean = std::clamp(cells.mean(), cells.low, cells.high);
  return sum_cells<true>(column, mean);
}

// Indicators and very rare words are the commonest columns, and need no search.
bool has_two_values(const WeightedColumn& column, const Cells& all) {
  constexpr Index kBlock = 256;  // between chances to stop early
  if (column.absent > 0 && all.low != 0 && all.high != 0) return false;
  for (Index first = 0; first < length(column.values); first += kBlock) {
    Index others = 0;
    for (const double x :
         column.values.subspan(first, std::min(kBlock, length(column.values) - first))) {
      others += Index(x != all.low) & Index(x != all.high);
    }
    if (others > 0) return false;
  }
  return true;
}

// The cells that are not remote.
Cells find_bulk(const WeightedColumn& column, const Cells& all, double precision) {
  Cells bulk = all, outer = all;
  while (true) {
    const double mean = outer.mean();
    Cells inner = sum_cells<false>(column, mean, kPeel * outer.reach(mean));
    const bool shrank = inner.range() < outer.range();
    if (!shrank || !(inner.weight >= (1 - kRemoteShare) * all.weight)) return bulk;
    if (inner.range() == 0) return bulk;

    // A deviation is at most half of the range, so the gap is at least this.
    const double middle = inner.low + inner.range() / 2, least_gap = 2 * kRemoteGap * inner.range();
    if (outer.reach(middle) > least_gap) {
      const Cells near = sum_cells<false>(column, middle, least_gap);
      if (near.is_constant(precision)) return bulk;
      const double gap = kRemoteGap * near.range() * (near.range() / near.deviation());
      const Cells within_gap = sum_cells<false>(column, middle, gap);
      if (within_gap.range() == near.range() && near.range() < all.range()) bulk = near;
      if (near.range() == inner.range()) inner = near;  // its mean has more digits
    }
    outer = inner;
  }
}

}  // namespace

ColumnScale measure_column(const WeightedColumn& column, double precision) {
  const double first = column.values.empty() || column.absent > 0 ? 0 : column.values[0];
  Cells all = sum_cells<true>(column, first);
  if (!std::isfinite(all.squares)) return {kNaN, kNaN, kNaN, kNaN};
  all = recentred(column, all);
  if (all.is_constant(precision) || all.deviation() < kLeastSpread) return {all.mean(), 0, 0, 0};
  const Cells bulk = has_two_values(column, all) ? all : find_bulk(column, all, precision);
  const double center = bulk.mean();
  const double typical = std::sqrt(std::pow(all.deviation(), 2) + std::pow(all.mean() - center, 2));
  return {center, bulk.deviation(), all.reach(center), typical * std::sqrt(all.weight),
          bulk.range() < all.range()};
}

}  // namespace bregman
