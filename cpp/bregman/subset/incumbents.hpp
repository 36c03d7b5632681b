#pragma once

#include <atomic>
#include <mutex>

#include "bregman/subset/problem.hpp"

namespace bregman {

struct Subset {
  Indices support;  // sorted
  Indices columns;
  Matrix weights;
  double objective = kInfinity;
};

// The best subsets found so far, best first. Safe to share between threads.
class Incumbents {
 public:
  Incumbents(Index budget, const SubsetSettings& settings)
      : budget_(budget), wanted_(settings.n_best), gap_(settings.gap) {}

  // A support below the budget is kept only until a full one arrives.
  void offer(IndexSpan support, const Fit& fit);

  // A subset must be below this objective to be kept.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }
  // Whatever is bounded by this cannot improve on the list by more than the gap.
  double cutoff() const { return threshold() * (1 - gap_ * (1 - 1e-6)); }
  double best_objective() const { return best_.load(std::memory_order_relaxed); }

  // Not while other threads are offering.
  const std::vector<Subset>& list() const { return list_; }

 private:
  Index budget_, wanted_;
  double gap_;
  std::mutex mutex_;
  std::vector<Subset> list_;
  std::atomic<double> threshold_ = kInfinity, best_ = kInfinity;
};

}  // namespace bregman
