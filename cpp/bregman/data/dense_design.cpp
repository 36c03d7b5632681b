#include <algorithm>

#include "bregman/base/buffer.hpp"
#include "bregman/data/design.hpp"

namespace bregman {
namespace {

class DenseDesign final : public Design {
 public:
  void assign(const Features& input, const Sample& sample, const Watch& watch) override {
    allocate(sample, input.columns);
    if (const auto* single = std::get_if<DenseInput<float>>(&input.matrix)) {
      gather(*single, sample, watch);
    } else {
      gather(std::get<DenseInput<double>>(input.matrix), sample, watch);
    }
    for (Index j = 0; j < input.columns; ++j) {
      if (rows() > 4096 || j % 256 == 255) watch.check();
      const std::span<double> values(column(j + 1), rows());
      const double center = standardize(input, j, values, sample.weight.data(), 0).center;
      const double factor = inverse_scale()[j];
      for (double& x : values) x = (x - center) * factor;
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

  // Copies tile by tile, so that a transposition reads and writes whole cache lines. Padding
  // repeats the first row, which keeps its values ordinary.
  template <class Scalar>
  void gather(const DenseInput<Scalar>& input, const Sample& sample, const Watch& watch) {
    constexpr Index kRows = 128, kColumns = 128;
    const bool by_rows = std::abs(input.column_stride) < std::abs(input.row_stride);
    const Index width = by_rows ? kColumns : 4;
    for (Index first = 0; first < features(); first += width) {
      for (Index start = 0; start < rows(); start += kRows) {
        if (start + first > 0 && start % (16 * kRows) == 0) watch.check();
        const Index count = std::min(kRows, rows() - start);
        Index source[kRows];
        for (Index i = 0; i < count; ++i) {
          const Index row = sample.rows[start + i];
          source[i] = (row == Sample::kPadding ? sample.rows[0] : row) * input.row_stride;
        }
        for (Index j = first; j < std::min(features(), first + width); ++j) {
          const Scalar* from = input.data + j * input.column_stride;
          double* to = column(j + 1) + start;
          for (Index i = 0; i < count; ++i) to[i] = from[source[i]];
        }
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
