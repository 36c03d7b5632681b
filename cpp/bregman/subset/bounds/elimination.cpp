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

// Works out entry k of some adjacent rows.
void Elimination::extend_rows(Index k, Index begin, Index end) {
  constexpr Index kAtOnce = 4;
  const Index stride = rows_.rows();
  const double *pivot_row = &rows_(0, pivots_[k]),
               *entries = &model_->hessian->matrix(0, pivots_[k]);
  const double inverse_root = inverse_roots_[k];
  double* row = rows_.data() + begin * stride;
  Index j = begin;
  for (; j + kAtOnce <= end; j += kAtOnce, row += kAtOnce * stride) {
    Pack sums[kAtOnce] = {0.0, 0.0, 0.0, 0.0};
    Index i = 0;
    for (; i + Pack::kSize < k; i += Pack::kSize) {
      const Pack pivot = Pack::load(pivot_row + i);
      for (Index t = 0; t < kAtOnce; ++t) {
        sums[t] = fused(pivot, Pack::load(row + t * stride + i), sums[t]);
      }
    }
    double rests[kAtOnce];
    for (Index t = 0; t < kAtOnce; ++t) rests[t] = entries[j + t] - sums[t].sum();
    for (; i < k; ++i) {
      for (Index t = 0; t < kAtOnce; ++t) rests[t] -= pivot_row[i] * row[t * stride + i];
    }
    for (Index t = 0; t < kAtOnce; ++t) row[t * stride + k] = rests[t] * inverse_root;
  }
  for (; j < end; ++j, row += stride) {
    row[k] = (entries[j] - dot_of_rows(row, pivot_row, k)) * inverse_root;
  }
}

double Elimination::gain(IndexSpan columns) {
  const ModelHessian& hessian = *model_->hessian;
  const Index position = hessian.position[columns.front()], first = position * hessian.count;
  tried_ = length(columns) * hessian.count;
  for (Index k = known_[position]; k < depth_; ++k) extend_rows(k, first, first + tried_);
  known_[position] = depth_;

  for (Index j = first, k = depth_; j < first + tried_; ++j, ++k) {
    const double* row = &rows_(0, j);
    const double pivot = hessian.matrix(j, j) - dot_of_rows(row, row, k);
    if (!(pivot > 0)) return kInfinity;
    pivots_[k] = j;
    inverse_roots_[k] = 1 / std::sqrt(pivot);
    steps_[k] = (model_->pull[j] - dot_of_rows(row, steps_.data(), k)) * inverse_roots_[k];
    values_[k + 1] = values_[k] - steps_[k] * steps_[k] / 2;
    extend_rows(k, j + 1, first + tried_);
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
