#include "bregman/subset/neighbours.hpp"

#include <algorithm>
#include <utility>

namespace bregman {
namespace {

constexpr Index kLargestBase = 1500, kLargestBlock = 400;  // coordinates worth a prediction
constexpr Index kShortestList = 12;
constexpr double kCallCost = 2e4;  // of a prediction, in multiplications

}  // namespace

const std::vector<Neighbours::Move>& Neighbours::additions(const SubsetProblem& problem,
                                                           const Fit& base, IndexSpan candidates,
                                                           double cutoff, double effort) {
  const LinearProblem& linear = problem.linear;
  const Index base_rows = length(base.columns), count = linear.loss.free_width();
  base_ = &base;
  candidates_.assign(candidates.begin(), candidates.end());
  problem.append_columns(candidates, columns_ = base.columns);
  dual_.evaluate(linear, columns_, base.loss.gradient);
  cut_.assign(problem, candidates, dual_.constant(), dual_.prices(), base_rows);

  additions_.clear();
  for (Index c = 0, row = base_rows; c < length(candidates); ++c) {
    additions_.push_back({base.objective, c, kNone, cut_.constant - cut_.prices[c]});
    first_row_.resize(c + 1);
    first_row_[c] = std::exchange(row, row + length(problem.columns_of[candidates[c]]));
  }
  std::ranges::stable_sort(additions_, {}, &Move::bound);

  Indices shortlist;
  const double size = double(base_rows * count);
  for (const Move& move : additions_) {
    const Indices& columns = problem.columns_of[candidates[move.add]];
    if (size > kLargestBase || move.bound >= cutoff) break;
    if (effort < 0 && length(shortlist) >= kShortestList) break;
    if (length(columns) * count > kLargestBlock) continue;
    effort -=
        (linear.design.cost(columns) * (base_rows + length(columns)) + 4 * linear.design.rows()) *
            Loss::pair_index(count, 0) +
        size * size * length(columns) * count + kCallCost;
    shortlist.push_back(move.add);
  }
  block_of_.assign(candidates.size(), kNone);
  if (!shortlist.empty()) eliminate(problem, shortlist);
  for (Move& move : additions_) {
    if (block_of_[move.add] != kNone) {
      const Block& block = blocks_[block_of_[move.add]];
      move.predicted += block.gradient.dot(block.step) / 2;
    } else if (length(problem.columns_of[candidates[move.add]]) * count > kLargestBlock) {
      // Too large to predict: take the curvature of a unit column at its greatest.
      move.predicted -=
          cut_.prices[move.add] / (1 + linear.penalty.C() * linear.loss.typical_curvature());
    }
  }
  std::ranges::stable_sort(additions_, {}, &Move::predicted);
  return additions_;
}

void Neighbours::eliminate(const SubsetProblem& problem, IndexSpan shortlist) {
  const LinearProblem& linear = problem.linear;
  const FreeCoordinates coordinates(linear.loss);
  const Index count = coordinates.count, pairs = Loss::pair_index(count, 0);
  metric_.update(linear, base_->columns, base_->loss, Metric::kExact);
  columns_.clear();
  for (const Index c : shortlist) problem.append_columns({&candidates_[c], 1}, columns_);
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
  metric_.cholesky().solve_rows(coupling_ = cross_, linear.watch);

  if (blocks_.size() < shortlist.size()) blocks_.resize(shortlist.size());
  for (Index b = 0, first = 0; b < length(shortlist); ++b) {
    if (b % 8 == 7) linear.watch.check();
    const Indices& columns = problem.columns_of[candidates_[shortlist[b]]];
    const Index size = length(columns) * count;
    block_of_[shortlist[b]] = b;
    Block& block = blocks_[b];
    block.first = std::exchange(first, first + size);
    metric_.curvature().products(linear, columns, {}, products_);
    ridges_.setConstant(length(columns), linear.penalty.ridge());
    Matrix& schur = block.schur.matrix();
    coordinates.assemble(products_, first_indices(length(columns)), ridges_, schur);
    schur.triangularView<Eigen::Lower>() -=
        coupling_.middleRows(block.first, size)
            .lazyProduct(cross_.middleRows(block.first, size).transpose());
    block.schur.factor(linear.watch);
    step_ = dual_.correlation().middleRows(first_row_[shortlist[b]], length(columns));
    coordinates.from_gradient(step_, block.gradient);
    block.step = -block.gradient;
    block.schur.solve(block.step.data());
  }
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

const std::vector<Neighbours::Move>& Neighbours::swaps(const SubsetProblem& problem,
                                                       IndexSpan support, Index most) {
  const FreeCoordinates coordinates(problem.linear.loss);
  swaps_.clear();
  for (const Move& addition : additions_) {
    if (block_of_[addition.add] == kNone) continue;
    if (swaps_.empty()) invert(problem);
    problem.linear.watch.check();
    for (Index at = 0; at < length(support); ++at) {
      const auto [first, rows] = problem.rows_of(support, at);
      const double cost = drop_cost(blocks_[block_of_[addition.add]], first * coordinates.count,
                                    rows * coordinates.count);
      if (!std::isnan(cost)) swaps_.push_back({addition.predicted + cost, addition.add, at});
    }
  }
  std::ranges::stable_sort(swaps_, {}, &Move::predicted);
  swaps_.resize(std::min(most, length(swaps_)));
  return swaps_;
}

void Neighbours::fit(const SubsetProblem& problem, IndexSpan support, const Move& move,
                     const LinearSettings& settings, LinearSolver& solver, Fit& fit) {
  const LinearProblem& linear = problem.linear;
  const FreeCoordinates coordinates(linear.loss);
  problem.append_columns({&candidates_[move.add], 1}, fit.columns = base_->columns);
  fit.weights.setZero(length(fit.columns), coordinates.width);
  fit.weights.topRows(base_->weights.rows()) = base_->weights;
  fit.iterations = 0;
  if (block_of_[move.add] == kNone) {
    fit.evaluate(linear);
    solver.solve(linear, settings, fit);
    return;
  }

  const Block& block = blocks_[block_of_[move.add]];
  const Index size = block.step.size(), base_size = coupling_.cols();
  const auto coupling = coupling_.middleRows(block.first, size);
  free_step_.setZero(base_size + size);
  free_step_.tail(size) = block.step;
  const auto [first, rows] =
      move.drop == kNone ? std::pair<Index, Index>() : problem.rows_of(support, move.drop);
  if (move.drop != kNone) {
    const Index from = first * coordinates.count, count = rows * coordinates.count;
    drop_cost(block, from, count);
    free_step_.tail(size) = coupling.middleCols(from, count).lazyProduct(force_) - block.gradient;
    block.schur.solve(&free_step_[base_size]);
    free_step_.head(base_size) = -inverse_.middleCols(from, count).lazyProduct(force_);
  }
  free_step_.head(base_size) -= coupling.transpose().lazyProduct(free_step_.tail(size));
  coordinates.to_weights(free_step_, step_);

  if (move.drop != kNone) {
    fit.weights += step_;
    fit.drop_columns(first, rows);
    fit.evaluate(linear);
    solver.solve(linear, settings, fit);
    return;
  }

  // The base's Hessian has given the first Newton step for free, and often a sufficient bound.
  linear.design.multiply(fit.columns, step_, score_change_, linear.watch);
  const double gain = base_->objective - move.predicted;
  fit.bound = std::max(0.0, move.bound);
  if (move.predicted - gain / 4 >= settings.cutoff) {
    dual_.evaluate_after(linear, fit.columns, base_->loss, score_change_);
    fit.bound = std::max(fit.bound, dual_.with_all_columns());
    if (fit.bound >= settings.cutoff) return;
  }
  fit.scores = base_->scores, fit.objective = base_->objective;
  solver.newton().advance(linear, step_, score_change_, -2 * gain - 1e-12 * fit.objective, 0.25,
                          fit);
  solver.solve(linear, settings, fit);
}

}  // namespace bregman
