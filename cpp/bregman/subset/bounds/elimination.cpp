#include "bregman/subset/bounds/elimination.hpp"

#include "bregman/numerics/pack.hpp"

namespace bregman {
namespace {

// The latest entries are taken one by one, since a vector load would wait for them to be stored.
double dot_of_rows(const double* a, const double* b, Index size) {
  Pack sums = 0.0;
  Index k = 0;
  for (; k + Pack::kSize < size; k += Pack::kSize) {
    sums = fused(Pack::load(a + k), Pack::load(b + k), sums);
  }
  double sum = sums.sum();
  for (; k < size; ++k) sum += a[k] * b[k];
  return sum;
}

}  // namespace

void Elimination::reset(const QuadraticModel& model) {
  const Index size = model.pull.size();
  model_ = &model;
  if (rows_.rows() < size) rows_.resize(size, size);
  known_.assign(size / model.hessian->count, 0);
  pivots_.resize(size);
  inverse_roots_.resize(size);
  steps_.resize(size);
  values_.resize(size + 1);
  values_[0] = model.constant;
  depth_ = 0;
}

// Works out `Steps` entries, from k on, of `Rows` rows from j on. Their sums over the earlier
// entries are taken together, since one alone would wait for each addition.
template <Index Rows, Index Steps>
void Elimination::extend_block(Index k, Index j) {
  double* rows[Rows];
  const double* pivot_rows[Steps];
  for (Index r = 0; r < Rows; ++r) rows[r] = &rows_(0, j + r);
  for (Index s = 0; s < Steps; ++s) pivot_rows[s] = &rows_(0, pivots_[k + s]);
  Pack sums[Rows][Steps];
  for (auto& line : sums) std::fill_n(line, Steps, Pack(0.0));
  // The latest entries are taken one by one, since a vector load would wait for them to be stored.
  const Index packed = (Steps == 1 ? std::max<Index>(k - 1, 0) : k) / Pack::kSize * Pack::kSize;
  for (Index i = 0; i < packed; i += Pack::kSize) {
    for (Index r = 0; r < Rows; ++r) {
      const Pack own = Pack::load(rows[r] + i);
      for (Index s = 0; s < Steps; ++s)
        sums[r][s] = fused(own, Pack::load(pivot_rows[s] + i), sums[r][s]);
    }
  }
  double rests[Rows][Steps];
#pragma GCC unroll 4
  for (Index s = 0; s < Steps; ++s) {
    const double* entries = &model_->hessian->matrix(j, pivots_[k + s]);
    for (Index r = 0; r < Rows; ++r) rests[r][s] = entries[r] - sums[r][s].sum();
    for (Index i = packed; i < k; ++i) {
      for (Index r = 0; r < Rows; ++r) rests[r][s] -= pivot_rows[s][i] * rows[r][i];
    }
    for (Index r = 0; r < Rows; ++r) {
      for (Index t = 0; t < s; ++t) rests[r][s] -= pivot_rows[s][k + t] * rests[r][t];
      rests[r][s] *= inverse_roots_[k + s];
      rows[r][k + s] = rests[r][s];
    }
  }
}

template <Index Steps>
void Elimination::extend_rows(Index k, Index begin, Index end) {
  constexpr Index kRowsAtOnce = 3;  // with four steps, their sums fill the registers
  for (; begin + kRowsAtOnce <= end; begin += kRowsAtOnce)
    extend_block<kRowsAtOnce, Steps>(k, begin);
  for (; begin < end; ++begin) extend_block<1, Steps>(k, begin);
}

double Elimination::gain(IndexSpan columns) {
  const ModelHessian& hessian = *model_->hessian;
  const Index position = hessian.position[columns.front()], first = position * hessian.count;
  tried_ = length(columns) * hessian.count;
  constexpr Index kStepsAtOnce = 4;
  for (Index k = known_[position]; k < depth_;) {
    const bool is_block = k % kStepsAtOnce == 0 && k + kStepsAtOnce <= depth_;
    is_block ? extend_rows<kStepsAtOnce>(k, first, first + tried_)
             : extend_rows<1>(k, first, first + tried_);
    k += is_block ? kStepsAtOnce : 1;
  }
  known_[position] = depth_;

  for (Index j = first, k = depth_; j < first + tried_; ++j, ++k) {
    const double* row = &rows_(0, j);
    const double pivot = hessian.matrix(j, j) - dot_of_rows(row, row, k);
    if (!(pivot > 0)) return kInfinity;
    pivots_[k] = j;
    inverse_roots_[k] = 1 / std::sqrt(pivot);
    steps_[k] = (model_->pull[j] - dot_of_rows(row, steps_.data(), k)) * inverse_roots_[k];
    values_[k + 1] = values_[k] - steps_[k] * steps_[k] / 2;
    extend_rows<1>(k, j + 1, first + tried_);
  }
  const double fall = value() - values_[depth_ + tried_];
  return std::isnan(fall) ? kInfinity : fall;
}

double Elimination::weight_norm() {
  const Index count = model_->hessian->count;
  weights_ = steps_.segment(depth_, tried_);
  for (Index a = tried_ - 1; a >= 0; --a) {
    weights_[a] *= inverse_roots_[depth_ + a];
    const double* row = &rows_(depth_, pivots_[depth_ + a]);
    for (Index e = 0; e < a; ++e) weights_[e] -= weights_[a] * row[e];
  }
  return std::sqrt(squared_norm(Values(weights_.data(), tried_), count));
}

void Elimination::push() { depth_ += tried_; }

void Elimination::pop(Index depth) {
  depth_ = depth;
  for (Index& known : known_) known = std::min(known, depth);
}

}  // namespace bregman
