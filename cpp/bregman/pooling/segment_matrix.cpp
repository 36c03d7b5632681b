#include "bregman/pooling/segment_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "bregman/numerics/kernels.hpp"

namespace bregman {

void SegmentMatrix::assign(const Features& features, Index common, const Sample& sample) {
  rare_.clear();
  std::visit([&](const auto& input) { gather(input, features.columns, common, sample); },
             features.matrix);
}

template <class Scalar>
void SegmentMatrix::gather(const DenseInput<Scalar>& input, Index width, Index common,
                           const Sample& sample) {
  columns_.resize(width);
  std::iota(columns_.begin(), columns_.end(), 0);
  block_.setZero(sample.size(), common);
  for (Index i = 0; i < sample.size(); ++i) {
    if (sample.rows[i] == Sample::kPadding) continue;
    const Scalar* row = input.data + sample.rows[i] * input.row_stride;
    for (Index j = 0; j < common; ++j) block_(i, j) = row[j * input.column_stride];
    for (Index j = common; j < width; ++j) {
      const double value = row[j * input.column_stride];
      if (value != 0) rare_.push_back({i, j, value});
    }
  }
}

void SegmentMatrix::gather(const SparseInput& input, Index width, Index common,
                           const Sample& sample) {
  const auto for_each_entry = [&](auto visit) {
    for (Index i = 0; i < sample.size(); ++i) {
      const Index row = sample.rows[i];
      if (row == Sample::kPadding) continue;
      for (Index e = input.row_start[row]; e < input.row_start[row + 1]; ++e) {
        visit(i, input.column[e], input.value[e]);
      }
    }
  };
  place_.resize(width, -1);
  for (const Index column : columns_) place_[column] = -1;
  columns_.clear();
  for_each_entry([&](Index, Index column, double) {
    if (place_[column] < 0) columns_.push_back(column);
    place_[column] = 0;
  });
  std::ranges::sort(columns_);
  for (Index j = 0; j < length(columns_); ++j) place_[columns_[j]] = j;

  block_.setZero(sample.size(), std::ranges::lower_bound(columns_, common) - columns_.begin());
  for_each_entry([&](Index i, Index column, double value) {
    if (column < common) {
      block_(i, place_[column]) = value;
    } else {
      rare_.push_back({i, place_[column], value});
    }
  });
}

void SegmentMatrix::multiply(const Matrix& w, Matrix& out, const Watch& watch) {
  scratch_ = w.topRows(block_.cols());
  multiply_columns(ColumnBlock::of(block_), block_.rows(), scratch_, out, watch);
  for (Index c = 0; c < w.cols(); ++c) {
    for (const Entry& entry : rare_) out(entry.row, c) += entry.value * w(entry.column, c);
  }
}

void SegmentMatrix::correlate(const Matrix& r, Matrix& out, const Watch& watch) {
  correlate_columns(ColumnBlock::of(block_), ColumnBlock::of(r), block_.rows(), scratch_, watch);
  out.setZero(length(columns_), r.cols());
  out.topRows(block_.cols()) = scratch_;
  for (Index c = 0; c < r.cols(); ++c) {
    for (const Entry& entry : rare_) out(entry.column, c) += entry.value * r(entry.row, c);
  }
}

void SegmentMatrix::rare_squares(const Matrix& d, Matrix& out) const {
  out.setZero(length(columns_), d.cols());
  for (Index c = 0; c < d.cols(); ++c) {
    for (const Entry& entry : rare_) {
      out(entry.column, c) += entry.value * entry.value * d(entry.row, c);
    }
  }
}

}  // namespace bregman
