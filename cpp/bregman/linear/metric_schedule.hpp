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
      : level_(lowest), highest_(highest) {
    const double pass = problem.pass_cost(columns) + kCallCost;
    for (const auto level : {Metric::kDiagonal, Metric::kShared, Metric::kExact}) {
      passes_[level] = Metric::cost(problem, columns, level) / pass;
    }
  }

  // Called once an iteration. Returns the level to build now, if any.
  std::optional<Metric::Level> next() {
    const Metric::Level before = level_;
    const bool first = iterations_++ == 0;
    for (const auto level : {Metric::kShared, Metric::kExact}) {
      const double allowance = level == Metric::kExact ? kCheap : kShareable;
      if (level <= highest_ && passes_[level] <= allowance + iterations_) {
        level_ = std::max(level_, level);
      }
    }
    const bool always = level_ == Metric::kExact && (passes_[level_] <= kCheap || forced_);
    const bool due = ++age_ >= std::max({3.0, kPatience * passes_[level_],
                                         level_ == Metric::kDiagonal ? iterations_ / 2.0 : 0});
    if (!(first || always || due || level_ != before)) return {};
    age_ = 0;
    return level_;
  }

 private:
  static constexpr double kCallCost = 2e4, kCheap = 6, kShareable = 10, kPatience = 0.7;

  double passes_[3];  // each level's cost
  Metric::Level level_, highest_;
  bool forced_ = level_ == Metric::kExact;
  Index iterations_ = 0, age_ = 0;
};

}  // namespace bregman
