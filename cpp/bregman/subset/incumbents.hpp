#pragma once

#include <atomic>
#include <mutex>

#include "bregman/subset/problem.hpp"

namespace bregman {

struct Subset {
  Indices support;  // sorted
  Indices columns;
  Matrix weights;
  double objective = kInfinity;  // with its charges
};

// The best subsets found so far, best first. Safe to share between threads.
class Incumbents {
 public:
  Incumbents(const SubsetProblem& problem, const SubsetSettings& settings)
      : problem_(problem), wanted_(settings.n_best), gap_(settings.gap) {}

  // The support must be allowed. A dominated one is kept only until any other arrives.
  void offer(IndexSpan support, const Fit& fit);

  // A subset must be below this objective to be kept.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }
  // Whatever is bounded by this cannot improve on the list by more than the gap.
  double cutoff() const {
    const double objective = threshold();
    return objective < kInfinity ? objective - kUsableGap * tolerance(objective) : kInfinity;
  }
  // The gap in units of loss. As in bregman.Certificate, an almost exact fit's is relative to a
  // least share of the intercept's objective.
  double tolerance(double objective) const {
    constexpr double kLeastScale = 1e-9;
    return gap_ * std::max(objective, kLeastScale * problem_.null_objective);
  }
  double best_objective() const { return best_.load(std::memory_order_relaxed); }

  double best_penalty() const { return best_penalty_.load(std::memory_order_relaxed); }
  Subset best();

  // Not while other threads are offering.
  const std::vector<Subset>& list() const { return list_; }

 private:
  static constexpr double kUsableGap = 1 - 1e-6;  // so that the gap survives being recomputed

  void insert(Subset subset);

  const SubsetProblem& problem_;
  Index wanted_;
  double gap_;
  std::mutex mutex_;
  std::vector<Subset> list_;
  bool provisional_ = true;  // whether the list holds no more than a dominated support
  std::atomic<double> threshold_ = kInfinity, best_ = kInfinity, best_penalty_ = 0;
};

}  // namespace bregman
