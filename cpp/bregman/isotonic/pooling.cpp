#include "bregman/isotonic/pooling.hpp"

#include <algorithm>

#include "bregman/isotonic/targets.hpp"

namespace bregman {
namespace {

// Merges every run of blocks whose means do not rise, without a branch, and returns how many are
// left. Sums restart with each run: cumulative sums would cancel under uneven weights.
// Inlined, GCC compiles it to a loop that takes half as long again.
template <class Read, class Joins, class Block>
EIGEN_DONT_INLINE Index merge_runs(Index count, Read read, Joins joins, Block* out) {
  Block previous = read(0), run = previous;
  Index last = 0;
  for (Index i = 1; i < count; ++i) {
    const Block next = read(i);
    out[last] = run;
    const bool merge = joins(i, previous, next);
    static constexpr double kKeep[2] = {0.0, 1.0};
    run = {kKeep[merge] * run.sum + next.sum, kKeep[merge] * run.weight + next.weight, next.end};
    last += !merge;
    previous = next;
  }
  out[last] = run;
  return last + 1;
}

}  // namespace

Pooling::Block Pooling::point(Index i) const {
  const double weight = weight_ ? weight_[i] : 1.0;
  return {weight * y_[i], weight, i, i + 1};
}

// Returns whether the block absorbed anything before it.
bool Pooling::add(Block block) {
  const Index begin = block.begin;
  while (block.begin > 0) {
    const bool follows_pool = depth_ > 0 && pooled_[depth_ - 1].end == block.begin;
    const Block before = follows_pool ? pooled_[depth_ - 1] : point(block.begin - 1);
    if (before.sum / before.weight < block.sum / block.weight) break;
    depth_ -= follows_pool;
    block = {before.sum + block.sum, before.weight + block.weight, before.begin, block.end};
  }
  if (block.end - block.begin > 1) {
    pooled_[depth_++] = block;
  } else {
    fit_[begin] = y_[begin];
  }
  return block.begin < begin;
}

template <bool Weighted>
void Pooling::add_chunk(Index begin, Index end) {
  const double* y = y_ + begin;
  Index count = end - begin, falls = 0, rises = 0;
  for (Index i = 1; i < count; ++i) {
    falls += y[i] < y[i - 1];
    rises += y[i] > y[i - 1];
  }
  if (falls == 0 && rises > 0) {
    if (fit_ != y_) std::copy_n(y, count, fit_ + begin);
    for (Index i = begin; i < end && add(point(i));) ++i;
    return;
  }
  if (rises == 0) {
    const Eigen::Map<const Vector> values(y, count);
    if constexpr (Weighted) {
      const Eigen::Map<const Vector> weights(weight_ + begin, count);
      add({weights.dot(values), weights.sum(), begin, end});
    } else {
      add({values.sum(), double(count), begin, end});
    }
    return;
  }

  struct Run {
    double sum, weight;
    Index end;
  } runs[kChunk];
  const auto read_point = [&](Index i) {
    const double weight = Weighted ? weight_[begin + i] : 1.0;
    return Run{weight * y[i], weight, begin + i + 1};
  };
  Index before = count;
  count = merge_runs(count, read_point, [&](Index i, Run, Run) { return y[i - 1] >= y[i]; }, runs);
  // Under tiny weights both products can underflow, so equal ones then show nothing.
  const auto means_fall = [](Index, Run first, Run second) {
    const double left = first.sum * second.weight, right = second.sum * first.weight;
    return Weighted ? left > right : left >= right;
  };
  // Each further pass needs the last to have removed a fixed share, which keeps the time linear.
  while (count > 8 && 8 * count < 7 * before) {
    before = count;
    count = merge_runs(count, [&](Index i) { return runs[i]; }, means_fall, runs);
  }
  for (Index i = 0; i < count; begin = runs[i++].end) {
    add({runs[i].sum, runs[i].weight, begin, runs[i].end});
  }
}

void Pooling::solve(const double* y, const double* weight, Index count, bool check_y, double* fit,
                    const Watch& watch) {
  y_ = y;
  fit_ = fit;
  weight_ = weight;
  depth_ = 0;
  pooled_.reserve(count / 2 + 1);
  for (Index begin = 0; begin < count; begin += kChunk) {
    if (begin / kChunk % 64 == 63) watch.check();
    const Index end = std::min(count, begin + kChunk);
    if (check_y) check_targets(y + begin, end - begin);
    weight ? add_chunk<true>(begin, end) : add_chunk<false>(begin, end);
  }
  for (const Block& block : std::span(pooled_.data(), depth_)) {
    std::fill(fit + block.begin, fit + block.end, block.sum / block.weight);
  }
}

}  // namespace bregman
