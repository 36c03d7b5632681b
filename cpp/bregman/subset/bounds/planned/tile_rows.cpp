#include "bregman/subset/bounds/planned/tile_rows.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace bregman {
namespace {

// Columns in which one value is common, with that value. Those where it is least so come first.
struct CommonValues {
  Indices columns;
  std::vector<double> values;
};

CommonValues find_common_values(const Design& design) {
  constexpr Index kRuns = 32, kRowsInRun = 8;  // a sample, spread over the table
  constexpr Index kMostColumns = 32;           // beyond these bits, no rows are left to agree
  constexpr Index kLeastCount = kRuns * kRowsInRun / 3;
  if (design.rows() < kRuns * kRowsInRun) return {};
  const Indices columns = design.varying_columns();
  Matrix sampled(kRuns * kRowsInRun, length(columns)), scratch;
  for (Index run = 0; run < kRuns; ++run) {
    const Index first = design.rows() / kRuns * run;
    const ColumnBlock block = design.read_rows(columns, first, kRowsInRun, scratch);
    for (Index j = 0; j < length(columns); ++j) {
      std::copy_n(block[j], kRowsInRun, &sampled(run * kRowsInRun, j));
    }
  }
  std::vector<std::tuple<Index, Index, double>> found;
  for (Index j = 1; j < length(columns); ++j) {
    const auto x = sampled.col(j).array();
    const Index at_least = (x == x.minCoeff()).count(), at_most = (x == x.maxCoeff()).count();
    const double value = at_least >= at_most ? x.minCoeff() : x.maxCoeff();
    const Index count = std::max(at_least, at_most);
    if (count >= kLeastCount) found.emplace_back(count, columns[j], value);
  }
  std::ranges::sort(found);
  found.resize(std::min(length(found), kMostColumns));
  CommonValues common;
  for (const auto& [count, column, value] : found) {
    common.columns.push_back(column);
    common.values.push_back(value);
  }
  return common;
}

// For each row, a bit for each of those columns. As in a Gray code, neighbours in the order of
// these keys differ in few columns.
std::vector<std::uint32_t> sort_keys(const LinearProblem& linear, const CommonValues& common) {
  constexpr Index kRowsAtOnce = 4096;
  std::vector<std::uint32_t> keys(linear.design.rows());
  Matrix scratch;
  for (Index first = 0; first < length(keys); first += kRowsAtOnce) {
    linear.watch.check();
    const Index count = std::min(kRowsAtOnce, length(keys) - first);
    const ColumnBlock block = linear.design.read_rows(common.columns, first, count, scratch);
    for (Index j = 0; j < block.count; ++j) {
      for (Index i = 0; i < count; ++i) {
        std::uint32_t& key = keys[first + i];
        key = key << 1 | ((key & 1) ^ (block[j][i] != common.values[j]));
      }
    }
  }
  return keys;
}

// A stable sort by key, a few bits at a time so that it can be interrupted.
void sort_by_key(const std::vector<std::uint32_t>& keys, Index bits, Indices& rows,
                 const Watch& watch) {
  constexpr Index kBitsAtOnce = 8, kDigits = 1 << kBitsAtOnce;
  Indices sorted(rows.size());
  for (Index shift = 0; shift < bits; shift += kBitsAtOnce) {
    watch.check();
    Indices next(kDigits + 1);
    for (const Index row : rows) ++next[(keys[row] >> shift) % kDigits + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (const Index row : rows) sorted[next[(keys[row] >> shift) % kDigits]++] = row;
    rows.swap(sorted);
  }
}

}  // namespace

TileRows::TileRows(const LinearProblem& linear) : places(linear.sample.size()) {
  const Sample& sample = linear.sample;
  const CommonValues common = find_common_values(linear.design);
  std::vector<std::uint32_t> keys;
  if (!common.columns.empty()) keys = sort_keys(linear, common);
  for (Index label = 0; label < sample.classes(); ++label) {
    Indices rows(sample.class_size(label));
    std::iota(rows.begin(), rows.end(), sample.class_start[label]);
    sort_by_key(keys, length(common.columns), rows, linear.watch);
    for (Index i = 0; i < length(rows); ++i) places[rows[i]] = length(labels) * kLanes + i;
    labels.insert(labels.end(), (length(rows) + kLanes - 1) / kLanes, label);
  }
  labels.resize((length(labels) + kPacksInTile - 1) / kPacksInTile * kPacksInTile);
}

std::vector<Tile> TileRows::arrange(const Vector& by_row) const {
  Tile zeros;
  zeros.fill(0.0f);
  std::vector<Tile> arranged(tiles(), zeros);
  float* lanes = arranged.front().front().data();
  for (Index i = 0; i < length(places); ++i) lanes[places[i]] = float(by_row[i]);
  return arranged;
}

}  // namespace bregman
