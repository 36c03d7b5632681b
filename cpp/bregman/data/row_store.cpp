#include "bregman/data/row_store.hpp"

#include <numeric>

#include "bregman/data/load.hpp"

namespace bregman {
namespace {

// Four sums, so that one addition need not wait for the last.
template <class Sum, class Term>
Sum interleaved_sum(Index count, Term term) {
  Sum sums[4] = {0.0, 0.0, 0.0, 0.0};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    for (Index k = 0; k < 4; ++k) sums[k] += term(i + k);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

RowStore::RowStore(const Design& design, IndexSpan columns, const Watch& watch)
    : is_dense_(!design.compressed()), start_(design.rows() + 1, 0) {
  offsets_.setZero(length(columns));
  is_dense_ ? read_dense(design, columns, watch)
            : read_sparse(*design.compressed(), columns, watch);
}

void RowStore::read_dense(const Design& design, IndexSpan columns, const Watch& watch) {
  constexpr Index kRows = 512, kColumns = 32;  // a tile reads and writes whole cache lines
  const Index width = length(columns) - 1;
  for (Index i = 0; i <= design.rows(); ++i) start_[i] = i * width;
  value_.reserve(start_.back());
  Matrix scratch;
  for (Index top = 0; top < design.rows(); top += kRows) {
    const Index rows = std::min(kRows, design.rows() - top);
    for (Index first = 0; first < width; first += kColumns) {
      watch.check();
      const Index count = std::min(kColumns, width - first);
      const ColumnBlock block =
          design.read_rows(columns.subspan(first + 1, count), top, rows, scratch);
      const double* from[kColumns];
      for (Index j = 0; j < count; ++j) from[j] = block[j];
      for (Index i = 0; i < rows; ++i) {
        float* to = &value_[start_[top + i] + first];
        for (Index j = 0; j < count; ++j) to[j] = static_cast<float>(from[j][i]);
      }
    }
  }
}

void RowStore::read_sparse(const Design::Compressed& stored, IndexSpan columns,
                           const Watch& watch) {
  const auto for_each_stored = [&](auto visit) {
    for (Index j = 1; j < length(columns); ++j) {
      if (j % 256 == 0) watch.check();
      const Index end = stored.end[columns[j]];
      for (Index e = stored.start[columns[j]]; e < end; ++e) visit(j, e);
    }
  };
  for_each_stored([&](Index, Index e) { ++start_[stored.row[e] + 1]; });
  std::partial_sum(start_.begin(), start_.end(), start_.begin());
  value_.reserve(start_.back());
  position_.reserve(start_.back());
  Indices next = start_;
  for_each_stored([&](Index j, Index e) {
    const Index place = next[stored.row[e]]++;
    position_[place] = static_cast<std::int32_t>(j);
    value_[place] = static_cast<float>(stored.value[e]);
  });
  for (Index j = 1; j < length(columns); ++j) offsets_[j] = stored.offset[columns[j]];
}

double RowStore::squared_norm(Index row) const {
  const Index count = start_[row + 1] - start_[row];
  return Eigen::Map<const Eigen::VectorXf>(value_.data() + start_[row], count).squaredNorm();
}

double RowStore::dot(Index row, const double* weights) const {
  const float* x = value_.data() + start_[row];
  const Index count = start_[row + 1] - start_[row];
  if (!is_dense_) {
    const std::int32_t* at = position_.data() + start_[row];
    return interleaved_sum<double>(count, [=](Index e) { return x[e] * weights[at[e]]; });
  }
  const Index packs = count / Pack::kSize;
  const auto product = [=](Index pack) {
    return load_doubles(x + pack * Pack::kSize) * Pack::load(weights + 1 + pack * Pack::kSize);
  };
  double sum = interleaved_sum<Pack>(packs, product).sum();
  for (Index j = packs * Pack::kSize; j < count; ++j) sum += x[j] * weights[j + 1];
  return sum;
}

void RowStore::add(Index row, double factor, double* weights) const {
  const float* x = value_.data() + start_[row];
  const Index count = start_[row + 1] - start_[row];
  if (is_dense_) {
    for (Index j = 0; j < count; ++j) weights[j + 1] += factor * x[j];
    return;
  }
  const std::int32_t* at = position_.data() + start_[row];
  for (Index e = 0; e < count; ++e) weights[at[e]] += factor * x[e];
}

// Rows come in random order, so the processor finds each one's stream only after a few misses.
void RowStore::prefetch(Index row) const {
  constexpr Index kLine = 16, kMostEntries = 8 * kLine;
  const Index end = std::min(start_[row + 1], start_[row] + kMostEntries);
  for (Index e = start_[row]; e < end; e += kLine) {
    Eigen::internal::prefetch(&value_[e]);
    if (!is_dense_) Eigen::internal::prefetch(&position_[e]);
  }
}

}  // namespace bregman
