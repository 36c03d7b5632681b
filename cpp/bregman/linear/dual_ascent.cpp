#include "bregman/linear/dual_ascent.hpp"

#include <numeric>
#include <random>

namespace bregman {
namespace {

// Returns u(z) at the root of z + stiffness * u(z) = target, by safeguarded Newton steps from z.
// This is the exact update of one dual variable, whatever the link.
double settle(const Link& link, double stiffness, double target, double z) {
  double low = target - stiffness, high = target, value = 0, last_move = kInfinity;
  z = std::clamp(z, low, high);
  for (int step = 0; step < 60; ++step) {
    const Link::Terms terms = link.at(z);
    value = terms.value.first();
    const double excess = z + stiffness * value - target;
    if (std::abs(excess) <= 1e-11 * (1 + std::abs(target))) break;
    (excess > 0 ? high : low) = z;
    double next = z - excess / (1 + stiffness * terms.slope.first());
    if (next < low || next > high || 2 * std::abs(next - z) > last_move) next = (low + high) / 2;
    last_move = std::abs(next - z);
    z = next;
  }
  return value;
}

}  // namespace

void DualAscent::read_rows(const LinearProblem& problem, IndexSpan columns) {
  const Index rows = problem.design.rows();
  const auto for_each_entry = [&](auto visit) {
    for (Index j = 1; j < length(columns); ++j) {
      problem.watch.check();
      const Design::Stored column = problem.design.stored(columns[j]);
      offsets_[j] = column.offset;
      for (Index e = 0; e < length(column.values); ++e) {
        visit(column.rows.empty() ? e : column.rows[e], j, column.values[e]);
      }
    }
  };
  offsets_.setZero(length(columns));
  stiffness_.setZero(rows);
  row_start_.assign(rows + 1, 0);
  for_each_entry([&](Index i, Index, double x) { ++row_start_[i + 1], stiffness_[i] += x * x; });
  std::partial_sum(row_start_.begin(), row_start_.end(), row_start_.begin());
  entries_.reserve(row_start_.back());
  Indices next = row_start_;
  for_each_entry([&](Index i, Index j, double x) { entries_[next[i]++] = {j, x}; });

  // The augmentation acts as one more column, a tenth as heavy as the rest of a typical row.
  stiffness_ *= problem.C;
  intercept_step_ = std::max(stiffness_.mean() / 10, 10 / problem.sample.total);
  stiffness_.array() += intercept_step_;
}

void DualAscent::shift_row(const LinearProblem& problem, Index row, const Vector& change) {
  dual_.row(row) += change.transpose();
  weights_.col(0) -= intercept_step_ * change;
  for (Index e = row_start_[row]; e < row_start_[row + 1]; ++e) {
    const auto [j, x] = entries_[e];
    for (Index c = 0; c < change.size(); ++c) weights_(c, j) -= problem.C * x * change[c];
  }
}

void DualAscent::update_row(const LinearProblem& problem, Index row, Index label) {
  const Index width = problem.loss.width();
  scores_ = weights_.col(0);
  for (Index e = row_start_[row]; e < row_start_[row + 1]; ++e) {
    const auto [j, x] = entries_[e];
    for (Index c = 0; c < width; ++c) scores_[c] += x * weights_(c, j);
  }
  const double weight = problem.sample.weight[row], stiffness = stiffness_[row];
  const Link& link = problem.loss.pair_link(label);
  // The best mass for one side of a pair that shares `total`, given their score difference.
  const auto best_mass = [&](double pull, double mass, double total, double difference) {
    return total * settle(link, pull * total, difference + pull * mass, difference);
  };

  change_.setZero(width);
  if (width == 1) {
    const double sign = label == 1 ? -1 : 1, mass = sign * dual_(row, 0);
    change_[0] = sign * (best_mass(stiffness, mass, weight, sign * scores_[0]) - mass);
    return shift_row(problem, row, change_);
  }
  // One-vs-each pairs each class with the label. Softmax pairs it with the most probable class.
  const auto mass_of = [&](Index c) { return dual_(row, c) + change_[c] + (c == label) * weight; };
  const bool shared = problem.loss.is_softmax();
  Index partner = label;
  for (Index c = 0; shared && c < width; ++c) partner = mass_of(c) > mass_of(partner) ? c : partner;
  for (Index c = 0; c < width; ++c) {
    if (c == partner) continue;
    const double mass = mass_of(c),
                 total = shared ? std::max(0.0, mass + mass_of(partner)) : weight;
    const double moved =
        best_mass(2 * stiffness, mass, total, scores_[c] - scores_[partner]) - mass;
    change_[c] += moved, change_[partner] -= moved;
    scores_[partner] += stiffness * moved;
  }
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
      update_row(problem, order[i].first, order[i].second);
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
