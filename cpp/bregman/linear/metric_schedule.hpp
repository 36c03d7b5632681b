#pragma once

#include <optional>

#include "bregman/linear/hessian.hpp"

namespace bregman {

// Decides when to rebuild a metric, and how exactly, by the rule for renting or buying: pay for a
// level once the passes made without it have cost as much. It counts multiplications and never
// reads a clock, so a fit takes the same steps every time.
class MetricSchedule {
 public:
  MetricSchedule(const LinearProblem& problem, IndexSpan columns, Metric::Level lowest,
                 Metric::Level highest)
      : level_(lowest), highest_(highest), is_quadratic_(problem.loss.is_quadratic()) {
    const double pass = problem.pass_cost(columns) + kCallCost;
    for (const auto level : {Metric::kDiagonal, Metric::kShared, Metric::kExact}) {
      passes_[level] = Metric::cost(problem, columns, level) / pass;
    }
  }

  // Called once an iteration. Returns the level to build now, if any.
  std::optional<Metric::Level> next() {
    const Metric::Level before = level_;
    ++iterations_;
    ++age_;
    for (const auto level : {Metric::kShared, Metric::kExact}) {
      if (level <= highest_ && passes_[level] <= allowance(level) + iterations_) {
        level_ = std::max(level_, level);
      }
    }
    if (iterations_ > 1 && level_ == before && !is_stale()) return {};
    age_ = 0;
    return level_;
  }

  // Whether the metric is now the Hessian itself.
  bool is_exact() const {
    return is_quadratic_ ? level_ != Metric::kDiagonal : level_ == Metric::kExact && age_ == 0;
  }

 private:
  static constexpr double kCallCost = 2e4;  // the fixed part of a pass, in multiplications
  // The passes that a level is sure to save: in each round if it is exact, once if it is shared,
  // and for a quadratic loss, which it solves in one step, all that there would have been.
  static constexpr double kCheap = 6, kShareable = 10, kDecisive = 25;
  // A metric serves for this share of its cost in passes, and for a few rounds at least.
  static constexpr double kPatience = 0.7, kLeastAge = 3;

  double allowance(Metric::Level level) const {
    return is_quadratic_ ? kDecisive : level == Metric::kExact ? kCheap : kShareable;
  }

  bool is_stale() const {
    if (is_quadratic_) return false;
    if (level_ == Metric::kExact && (passes_[level_] <= kCheap || forced_)) return true;
    const double settled = level_ == Metric::kDiagonal ? iterations_ / 2.0 : 0;
    return age_ >= std::max({kLeastAge, kPatience * passes_[level_], settled});
  }

  double passes_[3];  // each level's cost
  Metric::Level level_, highest_;
  bool is_quadratic_;
  bool forced_ = level_ == Metric::kExact;
  Index iterations_ = 0, age_ = 0;
};

}  // namespace bregman
