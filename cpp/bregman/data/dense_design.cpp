#include <algorithm>

#include "bregman/base/buffer.hpp"
#include "bregman/data/design.hpp"
#include "bregman/data/load.hpp"

namespace bregman {
namespace {

// Writes a pack of adjacent values from each of as many rows, as columns that are `stride` apart.
template <class Scalar>
void transpose_square(const Scalar* from, const Index* rows, double* to, Index stride) {
  Eigen::internal::PacketBlock<Pack::Native, Pack::kSize> square;
  for (Index i = 0; i < Pack::kSize; ++i) square.packet[i] = load_doubles(from + rows[i]).value;
  Eigen::internal::ptranspose(square);
  for (Index j = 0; j < Pack::kSize; ++j) Pack(square.packet[j]).store(to + j * stride);
}

class DenseDesign final : public Design {
 public:
  void assign(const Features& input, const Sample& sample, const Watch& watch) override {
    allocate(sample, input.columns);
    if (const auto* single = std::get_if<DenseInput<float>>(&input.matrix)) {
      read(input, *single, sample, watch);
    } else {
      read(input, std::get<DenseInput<double>>(input.matrix), sample, watch);
    }
  }

  void assign_plain(const Matrix& columns, const Sample& sample) {
    allocate(sample, columns.cols());
    for (Index j = 0; j < columns.cols(); ++j) {
      std::copy_n(&columns(0, j), rows(), column(j + 1));
      describe(j, 0, 1, std::sqrt(columns.col(j).cwiseAbs2().dot(sample.weight)));
    }
  }

  void multiply(IndexSpan columns, const Matrix& w, Matrix& out,
                const Watch& watch) const override {
    multiply_columns(block(columns), rows(), w, out, watch);
  }

  void correlate(IndexSpan columns, const Matrix& r, Matrix& out,
                 const Watch& watch) const override {
    correlate_columns(block(columns), ColumnBlock::of(r), rows(), out, watch);
  }

  void products(IndexSpan left, IndexSpan right, const Matrix& d, Matrix& out,
                const Watch& watch) const override {
    const ColumnBlock others = block(right);
    weighted_products(block(left), right.empty() ? nullptr : &others, d, out, watch);
  }

  double weighted_square(Index j, const Eigen::Ref<const Vector>& d, double) const override {
    return Eigen::Map<const Vector>(column(j), rows()).cwiseAbs2().dot(d);
  }

  ColumnBlock read_rows(IndexSpan columns, Index first, Index, Matrix&) const override {
    return {values_.data() + first, stride_, length(columns), columns.data()};
  }

  double cost(IndexSpan columns) const override { return double(rows()) * length(columns); }

 private:
  void allocate(const Sample& sample, Index features) {
    resize(sample, features);
    // Columns a multiple of 4 KiB apart would compete for the same cache sets.
    stride_ = rows() % 256 == 0 ? rows() + 8 : rows();
    std::fill_n(values_.reserve(stride_ * (features + 1)), rows(), 1.0);
  }

  double* column(Index j) const { return values_.data() + j * stride_; }

  ColumnBlock block(IndexSpan columns) const {
    return {values_.data(), stride_, length(columns), columns.data()};
  }

  // A panel of columns is scaled while it is still in cache. Padding repeats the first row, which
  // keeps its values ordinary.
  template <class Scalar>
  void read(const Features& features, const DenseInput<Scalar>& input, const Sample& sample,
            const Watch& watch) {
    constexpr Index kTransposedAtOnce = 64, kGatheredAtOnce = 4, kWorthWatching = 4096;
    const Index run = input.row_stride == 1 ? consecutive_rows(sample) : 0;
    const bool by_rows = std::abs(input.column_stride) < std::abs(input.row_stride);
    const Index width = by_rows ? kTransposedAtOnce : 2 * run > rows() ? 1 : kGatheredAtOnce;
    for (Index first = 0; first < features.columns; first += width) {
      const Index end = std::min(features.columns, first + width);
      for (Index j = first; run > 0 && j < end; ++j) {
        using Run = Eigen::Map<const Eigen::Vector<Scalar, Eigen::Dynamic>>;
        const Run from(input.data + j * input.column_stride + sample.rows[0], run);
        Eigen::Map<Vector>(column(j + 1), run) = from.template cast<double>();
      }
      gather(input, sample, run, first, end, watch);
      for (Index j = first; j < end; ++j) {
        if (rows() > kWorthWatching || j % 256 == 255) watch.check();
        const std::span<double> values(column(j + 1), rows());
        const double center = standardize(features, j, values, sample.weight.data(), 0).center;
        const double factor = inverse_scale()[j];
        for (double& x : values) x = (x - center) * factor;
      }
    }
  }

  static Index consecutive_rows(const Sample& sample) {
    Index run = 0;
    while (run < sample.size() && sample.rows[run] == sample.rows[0] + run) ++run;
    return run;
  }

  // Copies the rows from `top` on, tile by tile, so that a transposition moves whole cache lines.
  template <class Scalar>
  void gather(const DenseInput<Scalar>& input, const Sample& sample, Index top, Index first,
              Index end, const Watch& watch) {
    constexpr Index kRows = 64, kTilesUnwatched = 128;
    const bool has_squares = input.column_stride == 1 && top % Pack::kSize == 0;
    for (Index start = top, tile = 1; start < rows(); start += kRows, ++tile) {
      if (tile % kTilesUnwatched == 0) watch.check();
      const Index count = std::min(kRows, rows() - start);
      Index source[kRows];
      for (Index i = 0; i < count; ++i) {
        const Index row = sample.rows[start + i];
        source[i] = (row == Sample::kPadding ? sample.rows[0] : row) * input.row_stride;
      }
      Index j = first;
      for (; has_squares && j + Pack::kSize <= end; j += Pack::kSize) {
        for (Index i = 0; i < count; i += Pack::kSize) {
          transpose_square(input.data + j, source + i, column(j + 1) + start + i, stride_);
        }
      }
      for (; j < end; ++j) {
        const Scalar* from = input.data + j * input.column_stride;
        double* to = column(j + 1) + start;
        for (Index i = 0; i < count; ++i) to[i] = from[source[i]];
      }
    }
  }

  Buffer<double> values_;
  Index stride_ = 0;
};

}  // namespace

std::unique_ptr<Design> make_dense_design() { return std::make_unique<DenseDesign>(); }

std::unique_ptr<Design> make_plain_design(const Matrix& columns, const Sample& sample) {
  auto design = std::make_unique<DenseDesign>();
  design->assign_plain(columns, sample);
  return design;
}

}  // namespace bregman
