#include "bregman/additive/effects.hpp"

namespace bregman {

void Effects::add(const Features& features, Index column, RowRun run, double* out,
                  Index stride) const {
  double x[RowRun::kLongest];
  Place places[RowRun::kLongest];
  const std::span cells(x, run.count);
  read_column(features, column, [&](Index i) { return run.first + i; }, cells);
  bins.locate(cells, places);
  for (Index i = 0; i < run.count; ++i, out += stride) {
    const auto [slot, fraction] = places[i];
    if (slot == Bins::kUnseen) continue;
    const double* own = values + slot * width;
    const double* next = fraction > 0 ? own + width : own;
    for (Index c = 0; c < width; ++c) out[c] += own[c] + fraction * (next[c] - own[c]);
  }
}

}  // namespace bregman
