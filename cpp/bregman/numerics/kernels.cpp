#include "bregman/numerics/kernels.hpp"

#include <algorithm>

#include "bregman/numerics/pack.hpp"

namespace bregman {
namespace {

// A tile's sums must stay in registers, of which AVX-512 has 32 and the others 16. There must also
// be eight of them, or each multiplication waits for the last.
constexpr int kTileWidth = 5;
constexpr int tile_height(int width) {
  return width == 1 ? 8 : width == 2 || Pack::kSize == 8 ? 4 : width == 3 ? 3 : 2;
}
constexpr Index kWorthWatching = 1 << 20;  // multiplications that outweigh reading the clock

// Consults the watch whenever enough work has been done.
struct Pacer {
  const Watch& watch;
  Index work = 0;

  void add(Index multiplications) {
    work += multiplications;
    if (work <= kWorthWatching) return;
    work = 0;
    watch.check();
  }
};

// Calls body(start, size as a compile-time constant) on pieces that cover [begin, end).
template <int Most, class Body>
void in_tiles(Index begin, Index end, Body&& body) {
  for (; begin + Most <= end; begin += Most) body(begin, std::integral_constant<int, Most>{});
  if constexpr (Most > 1) in_tiles<Most - 1>(begin, end, body);
}

template <int Height, int Width>
void add_dot_products(const double* const* a, const double* const* b, Index rows, double* out,
                      Index out_stride) {
  Pack sums[Height][Width];
  for (auto& line : sums) std::fill_n(line, Width, Pack(0.0));
  for (Index r = 0; r < rows; r += Pack::kSize) {
    Pack left[Height];
    for (int i = 0; i < Height; ++i) left[i] = Pack::load(a[i] + r);
    for (int j = 0; j < Width; ++j) {
      const Pack right = Pack::load(b[j] + r);
      for (int i = 0; i < Height; ++i) sums[i][j] = fused(left[i], right, sums[i][j]);
    }
  }
#pragma GCC unroll 8
  for (int j = 0; j < Width; ++j) {
#pragma GCC unroll 8
    for (int i = 0; i < Height; ++i) out[i + j * out_stride] += sums[i][j].sum();
  }
}

// Adds a' * b, for a's columns from `first` on, and `rows` rows that start at `offset` in a.
void add_products(ColumnBlock a, Index first, Index offset, ColumnBlock b, Index rows, double* out,
                  Index out_stride) {
  constexpr Index kStrip = 24;  // columns of a that serve all of b while they are in cache
  for (Index strip = first; strip < a.count; strip += kStrip) {
    in_tiles<kTileWidth>(0, b.count, [&](Index j, auto width) {
      constexpr int kWidth = decltype(width)::value;
      const double* right[kWidth];
      for (int t = 0; t < kWidth; ++t) right[t] = b[j + t];
      in_tiles<tile_height(kWidth)>(strip, std::min(a.count, strip + kStrip),
                                    [&](Index i, auto height) {
                                      const double* left[height];
                                      for (int t = 0; t < height; ++t) left[t] = a[i + t] + offset;
                                      add_dot_products<decltype(height)::value, kWidth>(
                                          left, right, rows, out + i + j * out_stride, out_stride);
                                    });
    });
  }
}

template <int Height, int Width>
void add_combination(const double* const* a, Index count, Index row, const double* w,
                     Index w_stride, double* out, Index out_stride, bool overwrite) {
  Pack sums[Height][Width];
  for (int c = 0; c < Width; ++c) {
    for (int i = 0; i < Height; ++i) {
      sums[i][c] = overwrite ? Pack(0.0) : Pack::load(out + c * out_stride + i * Pack::kSize);
    }
  }
  for (Index j = 0; j < count; ++j) {
    Pack x[Height];
    for (int i = 0; i < Height; ++i) x[i] = Pack::load(a[j] + row + i * Pack::kSize);
    for (int c = 0; c < Width; ++c) {
      const Pack factor = w[j + c * w_stride];
      for (int i = 0; i < Height; ++i) sums[i][c] = fused(x[i], factor, sums[i][c]);
    }
  }
#pragma GCC unroll 8
  for (int c = 0; c < Width; ++c) {
#pragma GCC unroll 8
    for (int i = 0; i < Height; ++i) sums[i][c].store(out + c * out_stride + i * Pack::kSize);
  }
}

// Rows to take at a time, so that `columns` columns of them stay in the second-level cache.
Index rows_in_cache(Index columns) { return std::max<Index>(256, (1 << 15) / columns / 32 * 32); }

}  // namespace

void multiply_columns(ColumnBlock a, Index rows, const Matrix& w, Matrix& out, const Watch& watch) {
  constexpr Index kStreams = 12;  // as many columns as the prefetcher follows at once
  out.resize(rows, w.cols());
  const Index block = rows_in_cache(w.cols());
  Pacer pacer{watch};
  for (Index start = 0; start < rows; start += block) {
    const Index end = std::min(rows, start + block);
    for (Index j = 0; j < a.count; j += kStreams) {
      const Index count = std::min(kStreams, a.count - j);
      const double* columns[kStreams];
      for (Index t = 0; t < count; ++t) columns[t] = a[j + t];
      in_tiles<kTileWidth>(0, w.cols(), [&](Index c, auto width) {
        constexpr int kWidth = decltype(width)::value;
        in_tiles<tile_height(kWidth)>(
            start / Pack::kSize, end / Pack::kSize, [&](Index pack, auto height) {
              const Index row = pack * Pack::kSize;
              add_combination<decltype(height)::value, kWidth>(
                  columns, count, row, &w(j, c), w.rows(), &out(row, c), rows, j == 0);
            });
      });
      pacer.add((end - start) * count);
    }
  }
}

void correlate_columns(ColumnBlock a, ColumnBlock b, Index rows, Matrix& out, const Watch& watch) {
  out.setZero(a.count, b.count);
  const Index block = rows_in_cache(b.count);
  const Index panel = std::max<Index>(1, kWorthWatching / block / 8) * 8;
  for (Index start = 0; start < rows; start += block) {
    const ColumnBlock right{b.data + start, b.stride, b.count, b.chosen};
    for (Index first = 0; first < a.count; first += panel) {
      if (start + first > 0) watch.check();
      const ColumnBlock left{a.data, a.stride, std::min(a.count, first + panel), a.chosen};
      add_products(left, first, start, right, std::min(block, rows - start), out.data(), a.count);
    }
  }
}

void weighted_products(ColumnBlock a, const ColumnBlock* b, const Matrix& d, Matrix& out,
                       const Watch& watch) {
  constexpr Index kBlock = 512, kPanel = 2 * kTileWidth;
  const ColumnBlock right = b ? *b : a;
  const Index pairs = d.cols(), total = right.count * pairs;
  out.setZero(a.count, total);
  alignas(64) double scaled[kPanel * kBlock];
  Pacer pacer{watch};
  for (Index start = 0; start < d.rows(); start += kBlock) {
    const Index rows = std::min(kBlock, d.rows() - start);
    const auto scale = [&](Index slot, const double* x, const double* factor) {
      for (Index r = 0; r < rows; r += Pack::kSize) {
        (Pack::load(x + start + r) * Pack::load(factor + start + r))
            .store(scaled + slot * kBlock + r);
      }
    };
    // Each b_j multiplies whichever of a and d has the fewer columns.
    if (a.count < pairs) {
      for (Index j = 0; j < right.count; ++j) {
        for (Index first = b ? 0 : j; first < a.count; first += kPanel) {
          const Index count = std::min(kPanel, a.count - first);
          for (Index t = 0; t < count; ++t) scale(t, a[first + t], right[j]);
          add_products({scaled, kBlock, count}, 0, 0, {&d(start, 0), d.rows(), pairs}, rows,
                       &out(first, j * pairs), a.count);
          pacer.add(rows * pairs);
        }
      }
      continue;
    }
    // A narrow panel wastes less of a small triangle.
    const Index panel = !b && total < 8 * kPanel ? kTileWidth : kPanel;
    for (Index first = 0; first < total; first += panel) {
      const Index count = std::min(panel, total - first);
      for (Index t = 0; t < count; ++t)
        scale(t, right[(first + t) / pairs], &d(0, (first + t) % pairs));
      add_products(a, b ? 0 : first / pairs, start, {scaled, kBlock, count}, rows, &out(0, first),
                   a.count);
      pacer.add(rows * a.count);
    }
  }
}

}  // namespace bregman
