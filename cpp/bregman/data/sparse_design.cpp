#include <numeric>

#include "bregman/data/design.hpp"

namespace bregman {
namespace {

// Compressed columns. Centring would fill them in, so each column's offset is applied on the fly.
class SparseDesign final : public Design {
 public:
  void assign(const Features& input, const Sample& sample, const Watch& watch) override {
    rows_ = sample.size();
    require(rows_ < std::numeric_limits<std::int32_t>::max(), "Sparse X has over 2^31 rows.");
    transpose(std::get<SparseInput>(input.matrix), input.columns, sample, watch);
    center_.resize(input.columns);
    inverse_scale_.resize(input.columns);
    offset_.resize(input.columns + 1);
    offset_[0] = -1;  // the intercept's column stores nothing
    const Index real_rows = (sample.weight.array() > 0).count();
    std::vector<double> weights;
    for (Index j = 1; j <= input.columns; ++j) {
      if (j % 64 == 0) watch.check();
      weights.clear();
      for (Index e = start_[j]; e < start_[j + 1]; ++e) weights.push_back(sample.weight[row_[e]]);
      const double present = std::accumulate(weights.begin(), weights.end(), 0.0);
      const double absent =
          length(weights) == real_rows ? 0 : std::max(sample.total - present, 1e-16 * sample.total);
      offset_[j] = standardize(input, j - 1, {value_.data() + start_[j], weights.size()},
                               weights.data(), absent);
    }
  }

  void multiply(IndexSpan columns, const Matrix& w, Matrix& out,
                const Watch& watch) const override {
    out.resize(rows_, w.cols());
    for (Index c = 0; c < w.cols(); ++c) {
      double shift = 0;
      for (Index j = 0; j < length(columns); ++j) shift -= offset_[columns[j]] * w(j, c);
      out.col(c).setConstant(shift);
      double* scores = &out(0, c);
      for (Index j = 0; j < length(columns); ++j) {
        if (j % 256 == 0) watch.check();
        const double factor = w(j, c);
        for (Index e = start_[columns[j]], end = start_[columns[j] + 1]; e < end; ++e) {
          scores[row_[e]] += value_[e] * factor;
        }
      }
    }
  }

  void correlate(IndexSpan columns, const Matrix& r, Matrix& out,
                 const Watch& watch) const override {
    out.resize(length(columns), r.cols());
    for (Index c = 0; c < r.cols(); ++c) {
      const double total = r.col(c).sum();
      for (Index j = 0; j < length(columns); ++j) {
        if (j % 256 == 0) watch.check();
        out(j, c) = dot(columns[j], &r(0, c)) - offset_[columns[j]] * total;
      }
    }
  }

  void products(IndexSpan left, IndexSpan right, const Matrix& d, Matrix& out,
                const Watch& watch) const override {
    const bool triangle = right.empty();
    if (triangle) right = left;
    out.setZero(length(left), length(right) * d.cols());
    Vector column(rows_);
    Matrix scaled, block;
    for (Index j = 0; j < length(right); ++j) {
      copy_column(right[j], column);
      scaled = column.asDiagonal() * d;
      correlate(left.subspan(triangle ? j : 0), scaled, block, watch);
      out.middleCols(j * d.cols(), d.cols()).bottomRows(block.rows()) = block;
    }
  }

  double weighted_square(Index j, const Eigen::Ref<const Vector>& d, double total) const override {
    double sum = 0;
    for (Index e = start_[j]; e < start_[j + 1]; ++e) {
      sum += d[row_[e]] * value_[e] * (value_[e] - 2 * offset_[j]);
    }
    return std::max(0.0, sum + offset_[j] * offset_[j] * total);
  }

  Stored stored(Index j) const override {
    const auto count = static_cast<std::size_t>(start_[j + 1] - start_[j]);
    return {{row_.data() + start_[j], count}, {value_.data() + start_[j], count}, offset_[j]};
  }

  double cost(IndexSpan columns) const override {
    constexpr double kSlowdown = 12;  // of an indexed multiplication against a tiled one
    Index entries = 0;
    for (const Index j : columns) entries += start_[j + 1] - start_[j] + 4;
    return kSlowdown * entries + rows_;
  }

 private:
  void transpose(const SparseInput& input, Index columns, const Sample& sample,
                 const Watch& watch) {
    const auto for_each_entry = [&](auto visit) {
      for (Index i = 0; i < rows_; ++i) {
        const Index row = sample.rows[i];
        if (i % 256 == 0) watch.check();
        if (row == Sample::kPadding) continue;
        for (Index e = input.row_start[row]; e < input.row_start[row + 1]; ++e) visit(i, e);
      }
    };
    start_.assign(columns + 2, 0);
    for_each_entry([&](Index, Index e) { ++start_[input.column[e] + 2]; });
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    row_.resize(start_.back());
    value_.resize(start_.back());
    Indices next(start_.begin() + 1, start_.end());
    for_each_entry([&](Index i, Index e) {
      const Index place = next[input.column[e]]++;
      row_[place] = static_cast<std::int32_t>(i);
      value_[place] = input.value[e];
    });
  }

  // Two sums, so that one addition need not wait for the last.
  double dot(Index j, const double* r) const {
    double even = 0, odd = 0;
    Index e = start_[j];
    for (; e + 1 < start_[j + 1]; e += 2) {
      even += value_[e] * r[row_[e]];
      odd += value_[e + 1] * r[row_[e + 1]];
    }
    return even + odd + (e < start_[j + 1] ? value_[e] * r[row_[e]] : 0);
  }

  Indices start_;
  std::vector<std::int32_t> row_;
  std::vector<double> value_;
  Vector offset_;
};

}  // namespace

std::unique_ptr<Design> make_sparse_design() { return std::make_unique<SparseDesign>(); }

}  // namespace bregman
