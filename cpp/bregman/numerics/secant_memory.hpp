#pragma once

#include <array>

#include "bregman/base/types.hpp"

namespace bregman {

// The limited-memory BFGS correction to an approximate inverse Hessian.
class SecantMemory {
 public:
  void clear() { count_ = 0; }
  bool empty() const { return count_ == 0; }

  // Keeps a step and the change of gradient over it, if they show positive curvature.
  void remember(const Matrix& step, const Matrix& change) {
    const double curvature = step.cwiseProduct(change).sum();
    if (!(curvature > kLeastCosine * step.norm() * change.norm())) return;
    Pair& pair = pairs_[count_++ % kPairs];
    pair.step = step;
    pair.change = change;
    pair.curvature = curvature;
  }

  // Turns a gradient into the step to subtract. precondition(g) applies the approximate inverse.
  template <class Precondition>
  void apply(Matrix& gradient, Precondition&& precondition) {
    const Index oldest = std::max<Index>(0, count_ - kPairs);
    for (Index i = count_ - 1; i >= oldest; --i) {
      Pair& pair = pairs_[i % kPairs];
      pair.share = pair.step.cwiseProduct(gradient).sum() / pair.curvature;
      gradient -= pair.share * pair.change;
    }
    precondition(gradient);
    if (count_ == 0) return;
    const Pair& latest = pairs_[(count_ - 1) % kPairs];
    scratch_ = latest.change;
    precondition(scratch_);
    gradient *= latest.curvature / scratch_.cwiseProduct(latest.change).sum();
    for (Index i = oldest; i < count_; ++i) {
      const Pair& pair = pairs_[i % kPairs];
      const double seen = pair.change.cwiseProduct(gradient).sum() / pair.curvature;
      gradient += (pair.share - seen) * pair.step;
    }
  }

 private:
  static constexpr Index kPairs = 12;  // more would cost as much as a pass over sparse data
  static constexpr double kLeastCosine = 1e-12;  // below which curvature is rounding
  struct Pair {
    Matrix step, change;
    double curvature, share;
  };

  std::array<Pair, kPairs> pairs_;
  Matrix scratch_;
  Index count_ = 0;
};

}  // namespace bregman
