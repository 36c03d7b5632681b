#include "bregman/linear/dual_ascent.hpp"

#include <numeric>
#include <random>

namespace bregman {

void DualAscent::read_rows(const LinearProblem& problem, IndexSpan columns) {
  const Index rows = problem.design.rows();
  const auto for_each_entry = [&](auto visit) {
    for (Index j = 1; j < length(columns); ++j) {
      problem.watch.check();
      if (const auto stored = problem.design.compressed()) {
        offsets_[j] = stored->offset[columns[j]];
        for (Index e = stored->start[columns[j]]; e < stored->start[columns[j] + 1]; ++e) {
          visit(stored->row[e], j, stored->value[e]);
        }
        continue;
      }
      problem.design.copy_column(columns[j], scores_);
      for (Index i = 0; i < rows; ++i) visit(i, j, scores_[i]);
    }
  };
  scores_.resize(rows);
  offsets_.setZero(length(columns));
  stiffness_.setZero(rows);
  row_start_.assign(rows + 1, 0);
  for_each_entry([&](Index i, Index, double x) { ++row_start_[i + 1], stiffness_[i] += x * x; });
  std::partial_sum(row_start_.begin(), row_start_.end(), row_start_.begin());
  entries_.reserve(row_start_.back());
  Indices next = row_start_;
  for_each_entry([&](Index i, Index j, double x) { entries_[next[i]++] = {j, x}; });

  // The augmentation acts as one more column, a tenth as heavy as the rest of a typical row.
  stiffness_ *= problem.penalty.C();
  intercept_step_ = std::max(stiffness_.mean() / 10, 10 / problem.sample.total);
  stiffness_.array() += intercept_step_;
}

void DualAscent::shift_row(const LinearProblem& problem, Index row, const Vector& change) {
  dual_.row(row) += change.transpose();
  weights_.col(0) -= intercept_step_ * change;
  for (Index e = row_start_[row]; e < row_start_[row + 1]; ++e) {
    const auto [j, x] = entries_[e];
    for (Index c = 0; c < change.size(); ++c) weights_(c, j) -= problem.penalty.C() * x * change[c];
  }
}

void DualAscent::update_row(const LinearProblem& problem, Index row) {
  const Index width = problem.loss.width();
  scores_ = weights_.col(0);
  for (Index e = row_start_[row]; e < row_start_[row + 1]; ++e) {
    const auto [j, x] = entries_[e];
    for (Index c = 0; c < width; ++c) scores_[c] += x * weights_(c, j);
  }
  change_ = dual_.row(row);
  problem.loss.ascend(row, stiffness_[row], scores_.data(), change_.data());
  change_ -= dual_.row(row);
  shift_row(problem, row, change_);
}

void DualAscent::solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit) {
  constexpr Index kCheckEvery = 4, kPatience = 200;  // in epochs
  const Sample& sample = problem.sample;
  read_rows(problem, fit.columns);
  dual_.setZero(sample.size(), problem.loss.width());
  weights_.setZero(problem.loss.width(), length(fit.columns));
  weights_.col(0) = fit.weights.row(0).transpose();
  std::vector<std::pair<Index, Index>> order;
  for (Index label = 0; label < sample.classes(); ++label) {
    for (Index i = sample.class_start[label]; i < sample.class_start[label + 1]; ++i) {
      if (sample.weight[i] > 0) order.emplace_back(i, label);
    }
  }

  std::minstd_rand random;
  Fit trial = fit;
  double marked_gap = kInfinity;
  for (Index epoch = 1; fit.iterations < settings.max_iterations; ++epoch) {
    for (Index i = 0; i < length(order); ++i) {
      if (i % 64 == 0) problem.watch.check();
      std::swap(order[i], order[i + random() % (order.size() - i)]);
      update_row(problem, order[i].first);
    }
    if (++fit.iterations == settings.max_iterations || epoch % kCheckEvery == 0) {
      trial.weights = weights_.transpose();
      trial.weights.row(0) += (weights_ * offsets_).transpose();
      trial.evaluate(problem);
      bound_.evaluate(problem, fit.columns, dual_);
      fit.bound = trial.bound = std::max(fit.bound, bound_.with_all_columns());
      trial.iterations = fit.iterations;
      if (trial.objective < fit.objective) std::swap(fit, trial);
      if (settings.is_met_by(fit)) return;
    }
    if (epoch % kPatience == 0) {
      if (fit.objective - fit.bound > marked_gap / 10) return;
      marked_gap = fit.objective - fit.bound;
    }
    weights_.col(0) -= intercept_step_ * dual_.colwise().sum().transpose();
  }
}

}  // namespace bregman
