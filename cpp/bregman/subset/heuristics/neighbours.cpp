#include "bregman/subset/heuristics/neighbours.hpp"

#include <algorithm>

namespace bregman {
namespace {

constexpr Index kLargestBase = 1500, kLargestBlock = 400;  // coordinates worth a prediction

}  // namespace

// Lists them by a first guess at their gain, which takes every column to have typical curvature.
void Neighbours::list_additions(const SubsetProblem& problem) {
  const LinearProblem& linear = problem.linear;
  const Index base_rows = length(base_->columns);
  columns_ = base_->columns;
  problem.append_columns(candidates_, columns_);
  dual_.evaluate(linear, columns_, base_->loss.gradient);
  cut_.assign(problem, candidates_, dual_.constant() + base_charge_, dual_.prices(), base_rows);
  linear.penalty.with_C(1).price(columns_, dual_.correlation(), by_column_);
  for (Index j = base_rows; j < length(columns_); ++j) {
    const double variance = std::pow(linear.design.magnitude(columns_[j]), 2) / linear.sample.total;
    by_column_[j] /= linear.penalty.ridge() + variance * linear.loss.typical_curvature();
  }
  problem.sum_by_group(candidates_, by_column_, base_rows, rough_gains_);

  additions_.clear();
  first_row_.clear();
  for (Index c = 0, row = base_rows; c < length(candidates_); ++c) {
    const double charges = base_charge_ + problem.constraints.charge(candidates_[c]);
    const double guess = base_->objective + charges - rough_gains_[c];
    additions_.push_back({guess, c, kNone, cut_.constant - cut_.prices[c]});
    first_row_.push_back(row);
    row += length(problem.columns_of[candidates_[c]]);
  }
  std::ranges::stable_sort(additions_, {}, &Move::predicted);
}

void Neighbours::choose_shortlist(const SubsetProblem& problem, double cutoff, double effort) {
  constexpr Index kShortestList = 12;
  constexpr double kCallCost = 2e4, kCostOfARow = 4;  // in multiplications
  const LinearProblem& linear = problem.linear;
  const Index count = linear.loss.free_width();
  const auto base_rows = double(base_->columns.size()), base_size = base_rows * double(count);
  shortlist_.clear();
  if (base_size > kLargestBase) return;
  for (const Move& move : additions_) {
    const Indices& columns = problem.columns_of[candidates_[move.add]];
    if (effort < 0 && length(shortlist_) >= kShortestList) break;
    if (move.bound >= cutoff || length(columns) * count > kLargestBlock) continue;
    const auto width = double(columns.size());
    const double for_each_pair = linear.design.cost(columns) * (base_rows + width) +
                                 kCostOfARow * double(linear.design.rows());
    const double solves = base_size * base_size * width * double(count);
    effort -= for_each_pair * double(linear.loss.pairs()) + solves + kCallCost;
    shortlist_.push_back(move.add);
  }
}

void Neighbours::couple_to_base(const SubsetProblem& problem) {
  const LinearProblem& linear = problem.linear;
  const Index count = linear.loss.free_width(), pairs = linear.loss.pairs();
  metric_.update(linear, base_->columns, base_->loss, Metric::kExact);
  columns_.clear();
  for (const Index c : shortlist_) problem.append_columns({&candidates_[c], 1}, columns_);
  metric_.curvature().products(linear, columns_, base_->columns, products_);
  cross_.resize(length(columns_) * count, length(base_->columns) * count);
  for (Index j = 0; j < length(base_->columns); ++j) {
    for (Index e = 0; e < count; ++e) {
      for (Index c = 0; c < count; ++c) {
        const Index pair = Loss::pair_index(std::max(c, e), std::min(c, e));
        cross_.col(j * count + e)(Eigen::seqN(c, length(columns_), count)) =
            products_.col(j * pairs + pair);
      }
    }
  }
  coupling_ = cross_;
  metric_.cholesky().solve_rows(coupling_, linear.watch);
}

void Neighbours::solve_block(const SubsetProblem& problem, Index candidate, Block& block) {
  // Without a ridge, a column in the base's span would otherwise seem to gain from its rounding.
  constexpr double kDamping = 1e-11;
  const LinearProblem& linear = problem.linear;
  const FreeCoordinates coordinates(linear.loss);
  const Indices& columns = problem.columns_of[candidates_[candidate]];
  const Index size = length(columns) * coordinates.count;
  metric_.curvature().products(linear, columns, {}, products_);
  ridges_.setConstant(length(columns), linear.penalty.ridge());
  Matrix& schur = block.schur.matrix();
  coordinates.assemble(products_, first_indices(length(columns)), ridges_, schur);
  schur.diagonal() *= 1 + kDamping;
  schur.triangularView<Eigen::Lower>() -=
      coupling_.middleRows(block.first, size)
          .lazyProduct(cross_.middleRows(block.first, size).transpose());
  step_ = dual_.correlation().middleRows(first_row_[candidate], length(columns));
  coordinates.from_gradient(step_, block.gradient);
  if (linear.penalty.has_signs()) signed_.matrix() = schur;
  block.schur.factor(linear.watch);
  if (!linear.penalty.has_signs()) {
    block.step = -block.gradient;
    return block.schur.solve(block.step.data());
  }
  signs_.resize(size);
  for (Index j = 0; j < size; ++j) signs_[j] = linear.penalty.sign(columns[j]);
  signed_.minimise(signs_, Vector::Zero(size), block.gradient, block.step, linear.watch);
}

const std::vector<Neighbours::Move>& Neighbours::additions(const SubsetProblem& problem,
                                                           IndexSpan support, const Fit& base,
                                                           IndexSpan candidates, double cutoff,
                                                           double effort) {
  constexpr Index kBlocksPerCheck = 8;
  base_ = &base;
  support_ = support;
  base_charge_ = problem.charge(support);
  candidates_.assign(candidates.begin(), candidates.end());
  list_additions(problem);
  choose_shortlist(problem, cutoff, effort);
  block_of_.assign(candidates.size(), kNone);
  if (shortlist_.empty()) return additions_;

  couple_to_base(problem);
  if (blocks_.size() < shortlist_.size()) blocks_.resize(shortlist_.size());
  for (Index b = 0, first = 0; b < length(shortlist_); ++b) {
    if ((b + 1) % kBlocksPerCheck == 0) problem.linear.watch.check();
    block_of_[shortlist_[b]] = b;
    blocks_[b].first = first;
    solve_block(problem, shortlist_[b], blocks_[b]);
    first += blocks_[b].step.size();
  }
  for (Move& move : additions_) {
    if (block_of_[move.add] == kNone) continue;
    const Block& block = blocks_[block_of_[move.add]];
    const double correction = rough_gains_[move.add] + block.gradient.dot(block.step) / 2;
    if (std::isfinite(correction)) move.predicted += correction;
  }
  std::ranges::stable_sort(additions_, {}, &Move::predicted);
  return additions_;
}

void Neighbours::invert(const SubsetProblem& problem) {
  FreeCoordinates(problem.linear.loss).from_weights(base_->weights, free_weights_);
  inverse_.setIdentity(free_weights_.size(), free_weights_.size());
  metric_.cholesky().solve_rows(inverse_, problem.linear.watch);
}

// The Wald statistic of some base coordinates once a block has been added: what forcing them to
// zero costs. It leaves the force that does so in force_.
double Neighbours::drop_cost(const Block& block, Index first, Index size) {
  dropped_.matrix() = inverse_.block(first, first, size, size);
  force_ = free_weights_.segment(first, size);
  spread_ = coupling_.block(block.first, first, block.step.size(), size);
  force_ -= spread_.transpose().lazyProduct(block.step);
  for (Index c = 0; c < size; ++c) block.schur.forward(&spread_(0, c));
  dropped_.matrix() += spread_.transpose().lazyProduct(spread_);
  dropped_.factor({});
  dropped_.forward(force_.data());
  const double cost = force_.squaredNorm() / 2;
  dropped_.backward(force_.data());
  return cost;
}

const std::vector<Neighbours::Move>& Neighbours::swaps(const SubsetProblem& problem, Index most) {
  const Constraints& constraints = problem.constraints;
  const Index count = problem.linear.loss.free_width();
  swaps_.clear();
  if (!shortlist_.empty()) invert(problem);
  for (const Move& addition : additions_) {
    if (block_of_[addition.add] == kNone) continue;
    problem.linear.watch.check();
    const Index group = candidates_[addition.add];
    for (Index at = 0; at < length(support_); ++at) {
      const bool allowed = constraints.admits(support_.first(at), group) &&
                           constraints.admits(support_.subspan(at + 1), group);
      if (!allowed) continue;
      const auto [first, rows] = problem.rows_of(support_, at);
      const double cost = drop_cost(blocks_[block_of_[addition.add]], first * count, rows * count);
      const double predicted = addition.predicted + cost - constraints.charge(support_[at]);
      if (!std::isnan(predicted)) swaps_.push_back({predicted, addition.add, at});
    }
  }
  std::ranges::stable_sort(swaps_, {}, &Move::predicted);
  swaps_.resize(std::min(most, length(swaps_)));
  return swaps_;
}

// The Newton step from the base to a neighbour, on the base's columns and the added ones.
void Neighbours::predict_step(const SubsetProblem& problem, const Move& move) {
  const FreeCoordinates coordinates(problem.linear.loss);
  const Block& block = blocks_[block_of_[move.add]];
  const Index size = block.step.size(), base_size = coupling_.cols();
  const auto coupling = coupling_.middleRows(block.first, size);
  free_step_.setZero(base_size + size);
  free_step_.tail(size) = block.step;
  if (move.drop != kNone) {
    const auto [first, rows] = problem.rows_of(support_, move.drop);
    const Index from = first * coordinates.count, count = rows * coordinates.count;
    drop_cost(block, from, count);
    free_step_.tail(size) = coupling.middleCols(from, count).lazyProduct(force_) - block.gradient;
    block.schur.solve(&free_step_[base_size]);
    free_step_.head(base_size) = -inverse_.middleCols(from, count).lazyProduct(force_);
  }
  free_step_.head(base_size) -= coupling.transpose().lazyProduct(free_step_.tail(size));
  coordinates.to_weights(free_step_, step_);
}

void Neighbours::fit(const SubsetProblem& problem, const Move& move, const LinearSettings& settings,
                     LinearSolver& solver, Fit& fit) {
  constexpr double kModelError = 0.25;  // the share by which a true gain may exceed the predicted
  constexpr double kFlatness = 0.25, kRounding = 1e-12;  // for the line search
  const LinearProblem& linear = problem.linear;
  fit.columns = base_->columns;
  problem.append_columns({&candidates_[move.add], 1}, fit.columns);
  fit.weights.setZero(length(fit.columns), linear.loss.width());
  fit.weights.topRows(base_->weights.rows()) = base_->weights;
  const bool has_step = block_of_[move.add] != kNone;
  if (has_step) predict_step(problem, move);

  const bool keeps_base_state =
      has_step && move.drop == kNone && !linear.penalty.has_signs() && linear.penalty.has_ridge();
  if (!keeps_base_state) {
    if (has_step) fit.weights += step_;
    if (move.drop != kNone) {
      const auto [first, rows] = problem.rows_of(support_, move.drop);
      fit.drop_columns(first, rows);
    }
    linear.penalty.project(fit.columns, fit.weights);
    fit.evaluate(linear);
    if (!(fit.objective <= problem.null_objective)) fit.start(linear, fit.columns);
    solver.solve(linear, settings, fit);
    return;
  }

  // The base's Hessian has given the first Newton step for free, and often a sufficient bound.
  linear.design.multiply(fit.columns, step_, score_change_, linear.watch);
  const double charges = base_charge_ + problem.constraints.charge(candidates_[move.add]);
  const double gain = base_->objective + charges - move.predicted;
  fit.iterations = 0;
  fit.bound = std::max(0.0, move.bound - charges);
  if (base_->objective - (1 + kModelError) * gain >= settings.cutoff) {
    dual_.evaluate_after(linear, fit.columns, base_->loss, score_change_);
    fit.bound = std::max(fit.bound, dual_.with_all_columns());
    if (fit.bound >= settings.cutoff) return;
  }
  fit.scores = base_->scores;
  fit.objective = base_->objective;
  const double slope = -2 * std::max(gain, 0.0) - kRounding * fit.objective;
  solver.newton().advance(linear, step_, score_change_, slope, kFlatness, fit);
  solver.solve(linear, settings, fit);
}

}  // namespace bregman
