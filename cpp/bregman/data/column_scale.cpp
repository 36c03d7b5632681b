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

// With kAll, of every cell. Otherwise of those that are nearer to the pivot than `radius`.
template <bool kAll>
Cells sum_cells(const WeightedColumn& column, double pivot, double radius = kInfinity) {
  Cells cells{pivot};
  const Index count = length(column.values), whole = count - count % Pack::kSize;
  if (whole > 0) {
    Pack weight = 0.0, sum = 0.0, squares = 0.0, low = kInfinity, high = -kInfinity;
    for (Index i = 0; i < whole; i += Pack::kSize) {
      const Pack x = Pack::load(&column.values[i]), distance = x - pivot;
      const auto if_near = [&](Pack yes, Pack no) {
        return kAll ? yes : if_less(max(distance, -distance), radius, yes, no);
      };
      const Pack w = if_near(Pack::load(column.weights + i), 0.0), moment = w * distance;
      weight += w;
      sum += moment;
      squares = fused(moment, distance, squares);
      low = min(low, if_near(x, kInfinity));
      high = max(high, if_near(x, -kInfinity));
    }
    cells = {pivot, weight.sum(), sum.sum(), squares.sum(), low.least(), high.greatest()};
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
  const Cells bulk = find_bulk(column, all, precision);
  const double center = bulk.mean();
  const double typical = std::hypot(all.deviation(), all.mean() - center);
  return {center, bulk.deviation(), all.reach(center), typical * std::sqrt(all.weight),
          bulk.range() < all.range()};
}

}  // namespace bregman
