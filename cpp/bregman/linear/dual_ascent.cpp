#include "bregman/linear/dual_ascent.hpp"

#include <random>

#include "bregman/data/row_store.hpp"
#include "bregman/linear/dual_bound.hpp"

namespace bregman {
namespace {

// The intercept's constraint (dual variables sum to zero) couples the rows, so it is kept by an
// augmented Lagrangian whose multiplier is the intercept itself.
class DualAscent {
 public:
  DualAscent(const LinearProblem& problem, const Fit& fit);

  // Updates every row once, in random order. Returns roughly twice the dual objective's rise.
  double sweep();
  // Replaces the fit's weights if the present ones are better, and raises its bound.
  void certify(Fit& fit);

 private:
  void score_row(Index row);
  void shift_weights(Index row);
  bool is_plain() const { return dual_.rows() == 1 && !problem_.penalty.has_signs(); }
  double kept(Index j, double weight) const {
    return problem_.penalty.sign(trial_.columns[j]) * weight < 0 ? 0 : weight;
  }

  const LinearProblem& problem_;
  RowStore rows_;
  Indices order_;
  std::minstd_rand random_;
  Vector stiffness_;  // how far a row's score falls as its dual variable rises
  double intercept_step_;

  Matrix dual_;     // scores by rows, weighted
  Matrix weights_;  // scores by columns: -C X' dual_ before any sign is kept, and the intercept
  Vector scores_, change_;
  Fit trial_;
  DualBound bound_;
};

DualAscent::DualAscent(const LinearProblem& problem, const Fit& fit)
    : problem_(problem), rows_(problem.design, fit.columns, problem.watch) {
  const Index width = problem.loss.width();
  stiffness_.setZero(problem.sample.size());
  for (Index i = 0; i < problem.sample.size(); ++i) {
    if (problem.sample.weight[i] == 0) continue;
    order_.push_back(i);
    stiffness_[i] = problem.penalty.C() * rows_.squared_norm(i);
  }
  // The augmentation acts as one more column, a tenth as heavy as the rest of a typical row, but
  // heavy enough to settle the intercept within a few sweeps.
  constexpr double kShareOfRow = 0.1, kLeastPull = 2.5;
  intercept_step_ =
      std::max(kShareOfRow * stiffness_.mean(), kLeastPull / problem.loss.typical_curvature());
  stiffness_.array() += intercept_step_;

  dual_.setZero(width, problem.sample.size());
  weights_.setZero(width, length(fit.columns));
  weights_.col(0) = fit.weights.row(0).transpose();
  trial_.columns = fit.columns;
}

void DualAscent::score_row(Index row) {
  scores_ = weights_.col(0);
  if (is_plain()) {
    scores_[0] += rows_.dot(row, weights_.data());
    return;
  }
  rows_.for_each_entry(row, [&](Index j, double x) {
    for (Index c = 0; c < scores_.size(); ++c) scores_[c] += x * kept(j, weights_(c, j));
  });
}

void DualAscent::shift_weights(Index row) {
  const double C = problem_.penalty.C();
  weights_.col(0) -= intercept_step_ * change_;
  if (is_plain()) return rows_.add(row, -C * change_[0], weights_.data());
  rows_.for_each_entry(row, [&](Index j, double x) {
    for (Index c = 0; c < change_.size(); ++c) weights_(c, j) -= C * x * change_[c];
  });
}

double DualAscent::sweep() {
  for (Index i = length(order_) - 1; i > 0; --i) std::swap(order_[i], order_[random_() % (i + 1)]);
  double movement = 0;
  for (Index turn = 0; turn < length(order_); ++turn) {
    if (turn % 64 == 0) problem_.watch.check();
    if (turn + 1 < length(order_)) rows_.prefetch(order_[turn + 1]);
    const Index row = order_[turn];
    score_row(row);
    change_ = dual_.col(row);
    problem_.loss.ascend(row, stiffness_[row], scores_.data(), &dual_(0, row));
    change_ = dual_.col(row) - change_;
    shift_weights(row);
    movement += stiffness_[row] * change_.squaredNorm();
  }
  weights_.col(0) -= intercept_step_ * dual_.rowwise().sum();
  return movement;
}

void DualAscent::certify(Fit& fit) {
  trial_.weights = weights_.transpose();
  problem_.penalty.project(trial_.columns, trial_.weights);
  // The intercept that the last sweep saw, on the design's centred columns.
  trial_.weights.row(0) += intercept_step_ * dual_.rowwise().sum().transpose();
  trial_.weights.row(0) += rows_.offsets().transpose().lazyProduct(trial_.weights).eval();
  trial_.evaluate(problem_);
  bound_.evaluate(problem_, fit.columns, dual_.transpose());
  fit.bound = std::max(fit.bound, bound_.with_all_columns());
  trial_.bound = fit.bound;
  trial_.iterations = fit.iterations;
  if (trial_.objective < fit.objective) std::swap(fit, trial_);
}

}  // namespace

// The gap shrinks in proportion to a sweep's movement, so that tells when certifying is worthwhile.
void ascend_dual(const LinearProblem& problem, const LinearSettings& settings, Index patience,
                 Fit& fit) {
  DualAscent ascent(problem, fit);
  double gap_per_movement = 0.5, marked_movement = kInfinity;
  for (Index sweeps = 0; fit.iterations < settings.max_iterations; ++sweeps) {
    const double movement = ascent.sweep();
    ++fit.iterations;
    const bool marks = sweeps % patience == 0;
    const bool stalled = !std::isfinite(movement) || (marks && movement >= marked_movement / 10);
    if (marks) marked_movement = movement;
    const bool promising = gap_per_movement * movement <= settings.tolerance * fit.objective;
    if (!promising && !stalled && fit.iterations < settings.max_iterations) continue;
    ascent.certify(fit);
    if (stalled || settings.is_met_by(fit)) return;
    gap_per_movement = (fit.objective - fit.bound) / movement;
  }
}

}  // namespace bregman
