#include <algorithm>
#include <numeric>
#include <utility>

#include "bregman/data/design.hpp"

namespace bregman {
namespace {

// Compressed columns. Centring would fill them in, so each column's offset is applied on the fly.
class SparseDesign final : public Design {
 public:
  void assign(const Features& input, const Sample& sample, const Watch& watch) override {
    resize(sample, input.columns);
    require(rows() < std::numeric_limits<std::int32_t>::max(), "Sparse X has over 2^31 rows.");
    transpose(std::get<SparseInput>(input.matrix), input.columns, sample, watch);
    offset_[0] = -1;  // the intercept's column stores nothing
    const Index real_rows = (sample.weight.array() > 0).count();
    for (const Index j : stored_) {
      if (seen().size() % 64 == 63) watch.check();
      if (!scale_column(input, sample, j, real_rows)) fill_in(j);
    }
  }

  void multiply(IndexSpan columns, const Matrix& w, Matrix& out,
                const Watch& watch) const override {
    out.resize(rows(), w.cols());
    for (Index c = 0; c < w.cols(); ++c) {
      double shift = 0;
      for (Index j = 0; j < length(columns); ++j) shift -= offset_[columns[j]] * w(j, c);
      out.col(c).setConstant(shift);
      double* scores = &out(0, c);
      for (Index j = 0; j < length(columns); ++j) {
        if (j % 256 == 0) watch.check();
        const double factor = w(j, c);
        for (Index e = start_[columns[j]], end = end_[columns[j]]; e < end; ++e) {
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
    Vector column(rows());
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
    for (Index e = start_[j]; e < end_[j]; ++e) {
      sum += d[row_[e]] * value_[e] * (value_[e] - 2 * offset_[j]);
    }
    return std::max(0.0, sum + offset_[j] * offset_[j] * total);
  }

  ColumnBlock read_rows(IndexSpan columns, Index first, Index count,
                        Matrix& scratch) const override {
    scratch.resize(count, length(columns));
    for (Index j = 0; j < length(columns); ++j) {
      scratch.col(j).setConstant(-offset_[columns[j]]);
      const std::int32_t* end = row_.data() + end_[columns[j]];
      const std::int32_t* row = std::lower_bound(row_.data() + start_[columns[j]], end, first);
      for (; row < end && *row < first + count; ++row) {
        scratch(*row - first, j) += value_[row - row_.data()];
      }
    }
    return ColumnBlock::of(scratch);
  }

  std::optional<Compressed> compressed() const override {
    return Compressed{start_.data(), end_.data(), row_.data(), value_.data(), offset_.data()};
  }

  double cost(IndexSpan columns) const override {
    constexpr double kSlowdown = 12;  // of an indexed multiplication against a tiled one
    Index entries = 0;
    for (const Index j : columns) entries += end_[j] - start_[j] + 4;
    return kSlowdown * entries + rows();
  }

 private:
  // Returns false if the column's centre is so far from zero that an offset would cancel digits.
  // Such a column is nearly full, so it is centred in place and left to be filled in.
  bool scale_column(const Features& input, const Sample& sample, Index j, Index real_rows) {
    constexpr double kFarthestCenter = 8;  // in spreads
    const std::span<double> values(value_.data() + start_[j], end_[j] - start_[j]);
    weights_.resize(values.size());
    for (Index e = 0; e < length(values); ++e) weights_[e] = sample.weight[row_[start_[j] + e]];
    const double absent = length(values) == real_rows ? 0 : absent_weight(sample, j);
    const ColumnScale scale = standardize(input, j - 1, values, weights_.data(), absent);
    const double factor = inverse_scale()[j - 1];
    if (factor > 0 && std::abs(scale.center) > kFarthestCenter * scale.spread) {
      for (double& x : values) x = (x - scale.center) * factor;
      return false;
    }
    for (double& x : values) x *= factor;
    offset_[j] = scale.center * factor;
    // A product adds the offset twice: within the entries, and to take it away.
    const double offsets = 2 * std::abs(offset_[j]) * magnitude(0);
    describe(j - 1, scale.center, factor, magnitude(j) + offsets);
    return true;
  }

  // The weight of the rows that column j does not store. Subtraction would lose a small one.
  double absent_weight(const Sample& sample, Index j) const {
    const double present = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    if (present < sample.total / 2) return sample.total - present;
    double absent = 0;
    for (Index i = 0, e = start_[j]; i < rows(); ++i) {
      if (e < end_[j] && row_[e] == i) {
        ++e;
      } else {
        absent += sample.weight[i];
      }
    }
    return absent;
  }

  // Stores every row of a centred column: after all the others if it lacks some.
  void fill_in(Index j) {
    if (end_[j] - start_[j] == rows()) return;
    const Index first = length(row_);
    row_.resize(first + rows());
    std::iota(row_.begin() + first, row_.end(), 0);
    value_.resize(first + rows(), -center()[j - 1] * inverse_scale()[j - 1]);
    for (Index e = start_[j]; e < end_[j]; ++e) value_[first + row_[e]] = value_[e];
    start_[j] = first;
    end_[j] = first + rows();
  }

  // Touches only the columns that this sample or the last has entries in, so that a small sample
  // of a wide matrix is cheap.
  void transpose(const SparseInput& input, Index columns, const Sample& sample,
                 const Watch& watch) {
    const auto for_each_entry = [&](auto visit) {
      for (Index i = 0; i < rows(); ++i) {
        const Index row = sample.rows[i];
        if (i % 256 == 0) watch.check();
        if (row == Sample::kPadding) continue;
        for (Index e = input.row_start[row]; e < input.row_start[row + 1]; ++e) visit(i, e);
      }
    };
    for (const Index j : stored_) start_[j] = end_[j] = offset_[j] = 0;
    stored_.clear();
    start_.resize(columns + 1);
    end_.resize(columns + 1);
    offset_.resize(columns + 1);
    for_each_entry([&](Index, Index e) {
      if (end_[input.column[e] + 1] == 0) stored_.push_back(input.column[e] + 1);
      ++end_[input.column[e] + 1];
    });
    sort_stored();
    Index entries = 0;
    for (const Index j : stored_) {
      start_[j] = entries;
      entries += std::exchange(end_[j], entries);
    }
    row_.resize(entries);
    value_.resize(entries);
    for_each_entry([&](Index i, Index e) {
      const Index place = end_[input.column[e] + 1]++;
      row_[place] = static_cast<std::int32_t>(i);
      value_[place] = input.value[e];
    });
  }

  // Unless the stored columns are a small share, finding them again is quicker than sorting them.
  void sort_stored() {
    constexpr Index kSortingCost = 32;  // in columns looked at, for each one sorted
    if (kSortingCost * length(stored_) < length(end_)) {
      std::ranges::sort(stored_);
      return;
    }
    stored_.resize(stored_.size() + 1);
    Index count = 0;
    for (Index j = 1; j < length(end_); ++j) {
      stored_[count] = j;
      count += end_[j] > 0;
    }
    stored_.pop_back();
  }

  // Two sums, so that one addition need not wait for the last.
  double dot(Index j, const double* r) const {
    double even = 0, odd = 0;
    Index e = start_[j];
    for (; e + 1 < end_[j]; e += 2) {
      even += value_[e] * r[row_[e]];
      odd += value_[e + 1] * r[row_[e + 1]];
    }
    return even + odd + (e < end_[j] ? value_[e] * r[row_[e]] : 0);
  }

  Indices stored_;  // the columns that have entries, rising
  Indices start_, end_;
  std::vector<std::int32_t> row_;
  std::vector<double> value_;
  std::vector<double> weights_;  // of one column's entries
  std::vector<double> offset_;
};

}  // namespace

std::unique_ptr<Design> make_sparse_design() { return std::make_unique<SparseDesign>(); }

}  // namespace bregman
