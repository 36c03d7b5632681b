#include "bregman/subset/bounds/least_squares/leaps.hpp"

#include "bregman/numerics/rounding.hpp"
#include "bregman/subset/bounds/shared_tables.hpp"

namespace bregman {
namespace {

constexpr Index kStrip = 4;         // packs that a step works on at once
constexpr Index kStepOverhead = 8;  // multiplications for each entry, besides the eliminations

Index padded_to_strips(Index size) { return kStrip * padded((size + kStrip - 1) / kStrip); }

}  // namespace

// Leaves the free columns' Gram matrix and correlations given the fixed ones, scaled to a diagonal
// of at most 1. Returns whether the fixed columns are regular.
bool Leaps::condition_on_fixed(const QuadraticModel& model) {
  const SubsetProblem& problem = proof_->problem;
  problem.list_columns(node_->groups(), listed_);
  model.hessian->locate(listed_, coordinates_);
  model.hessian->restrict_to(coordinates_, scratch_);
  Vector pull = model.pull(coordinates_);
  const Index total = pull.size(), base = total - size_;
  const Vector scale = scratch_.diagonal().tail(size_).cwiseSqrt().cwiseInverse();
  double value = 2 * model.constant;
  for (Index k = 0; k < base; ++k) {
    if (!(scratch_(k, k) > 0)) return false;
    problem.linear.watch.check();
    for (Index j = k + 1; j < total; ++j) {
      const double share = scratch_(j, k) / scratch_(k, k);
      scratch_.col(j).tail(total - j) -= share * scratch_.col(k).tail(total - j);
      pull[j] -= share * pull[k];
    }
    value -= pull[k] * pull[k] / scratch_(k, k);
  }
  const Index stride = padded_to_strips(size_);
  gram_.setZero(stride, size_);
  for (Index j = 0; j < size_; ++j) {
    for (Index i = j; i < size_; ++i) {
      gram_(i, j) = scratch_(base + i, base + j) * scale[i] * scale[j];
      gram_(j, i) = gram_(i, j);
    }
  }
  State& state = after_fixing_[0];
  state.linear.setZero(stride);
  state.linear.head(size_) = pull.tail(size_).cwiseProduct(scale);
  state.diagonal.setOnes(stride);
  state.diagonal.head(size_) = gram_.diagonal();
  state.value = value;
  return scale.allFinite();
}

// Fits all the free columns. Returns whether they are well enough conditioned for drops to be exact
// to within a small margin. A pivot that was not positive also fails here, as it is tiny.
bool Leaps::invert() {
  constexpr double kLargestVariance = 1e8;
  const State& start = after_fixing_[0];
  const Index stride = gram_.rows();
  State& state = after_dropping_[0];
  cholesky_.matrix() = gram_.topRows(size_);
  cholesky_.factor(proof_->problem.linear.watch);
  cholesky_.inverse_diagonal(state.diagonal, scratch_);
  const double largest = state.diagonal.maxCoeff();
  if (!(largest <= kLargestVariance) || !(gram_.diagonal().minCoeff() > 0)) return false;

  proof_->problem.linear.watch.check();
  inverse_.setZero(stride, size_);
  inverse_.topRows(size_).noalias() = scratch_ * scratch_.transpose();
  // An entry is rounded once for each column in each of four stages: the factor, its inverse, their
  // product and the drops. The fit's own error is larger by the conditioning.
  constexpr double kStages = 4;
  const double share = kStages * double(size_) * kEpsilon;
  inverse_.diagonal() *= 1 + share;
  state.diagonal.setOnes(stride);
  state.diagonal.head(size_) = inverse_.diagonal();
  state.linear = start.linear;
  cholesky_.forward(state.linear.data());
  state.value = start.value - state.linear.squaredNorm() * (1 + share * largest);
  cholesky_.backward(state.linear.data());
  return true;
}

// One step of Cholesky's elimination, after the `depth` steps whose columns are in `pivots`.
// Returns how much it changes the value.
double Leaps::eliminate(const Matrix& matrix, Matrix& pivots, Index depth, Index at,
                        const State& from, State& to) {
  const Index stride = matrix.rows();
  const double inverse_root = 1 / std::sqrt(from.diagonal[at]);
  const double step = from.linear[at] * inverse_root;
  to.linear.resize(stride);
  to.diagonal.resize(stride);
  const double *own = &matrix(0, at), *linear = from.linear.data(),
               *diagonal = from.diagonal.data();
  double *earlier = pivots.data(), *new_linear = to.linear.data(),
         *new_diagonal = to.diagonal.data();
  for (Index first = 0; first < stride; first += kStrip * Pack::kSize) {
    Pack sums[kStrip];
    for (Index p = 0; p < kStrip; ++p) sums[p] = Pack::load(own + first + p * Pack::kSize);
    for (const double* pivot = earlier; pivot < earlier + depth * stride; pivot += stride) {
      const Pack share = pivot[at];
      for (Index p = 0; p < kStrip; ++p) {
        sums[p] = sums[p] - share * Pack::load(pivot + first + p * Pack::kSize);
      }
    }
    for (Index p = 0; p < kStrip; ++p) {
      const Index i = first + p * Pack::kSize;
      const Pack column = sums[p] * inverse_root;
      column.store(earlier + depth * stride + i);
      (Pack::load(linear + i) - column * step).store(new_linear + i);
      (Pack::load(diagonal + i) - column * column).store(new_diagonal + i);
    }
  }
  work_ += double(stride * (depth + kStepOverhead));
  return step * step;
}

// What dropping each free column would add to the bound, and -1 for any other column.
void Leaps::price_drops(Index drops, Vector& costs) const {
  const State& state = after_dropping_[drops];
  costs.resize(is_free_.size());
  for (Index i = 0; i < costs.size(); i += Pack::kSize) {
    const Pack weight = Pack::load(&state.linear[i]), variance = Pack::load(&state.diagonal[i]);
    if_less(0.0, Pack::load(&is_free_[i]), weight * weight / variance, -1.0).store(&costs[i]);
  }
}

// Once a pivot is not positive its value is NaN, which proves nothing of any subset below it.
const Leaps::State& Leaps::fixed_state() {
  for (; eliminated_ < length(fixed_); ++eliminated_) {
    const State& from = after_fixing_[eliminated_];
    State& to = after_fixing_[eliminated_ + 1];
    to.value =
        from.value - eliminate(gram_, gram_pivots_, eliminated_, fixed_[eliminated_], from, to);
  }
  return after_fixing_[eliminated_];
}

double Leaps::cutoff() const { return 2 * (proof_->incumbents.cutoff() - offset_); }

void Leaps::settle(IndexSpan last) {
  Indices support = node_->fixed;
  for (const IndexSpan part : {IndexSpan(fixed_), last}) {
    for (const Index at : part) support.push_back(node_->free[at]);
  }
  proof_->problem.linear.watch.check();
  Outcome settled;
  enumeration_.settle(*proof_, *node_, support, settled);
  outcome_->close(settled.closed_bound);
  work_ += settled.work;
}

void Leaps::try_singles(Index free) {
  const State& state = fixed_state();
  double need = state.value - cutoff();
  Pack clear = 0.0;
  for (Index i = 0; i < is_free_.size(); i += Pack::kSize) {
    const Pack pull = Pack::load(&state.linear[i]), most = Pack::load(&state.diagonal[i]) * need;
    clear += if_less(pull * pull, most, Pack::load(&is_free_[i]), 0.0);
  }
  if (need > 0 && clear.sum() == double(free)) return;
  for (Index j = 0; j < size_; ++j) {
    const bool is_clear = need > 0 && state.linear[j] * state.linear[j] < need * state.diagonal[j];
    if (is_free_[j] == 0 || is_clear) continue;
    settle({&j, 1});
    need = state.value - cutoff();
  }
}

// The Gram matrix of the listed columns given the fixed ones, a strip of a column at a time.
void Leaps::condition_listed() {
  constexpr Index kRows = 2 * Pack::kSize, kColumns = 4;
  const Index count = length(listed_), stride = (count + kRows - 1) / kRows * kRows;
  const Index depth = eliminated_;
  listed_.resize(stride, listed_.back());
  packed_.resize(depth * stride);
  for (Index k = 0; k < depth; ++k) {
    for (Index i = 0; i < stride; ++i) packed_[k * stride + i] = gram_pivots_(listed_[i], k);
  }
  scan_.gram.resize(stride * stride);
  scan_.stride = stride;
  for (Index j = 0; j < count; j += kColumns) {
    for (Index i = j / kRows * kRows; i < count; i += kRows) {
      Pack sums[kColumns][2];
      for (auto& pair : sums) pair[0] = pair[1] = 0.0;
      for (const double* u = packed_.data(); u < packed_.data() + depth * stride; u += stride) {
        const Pack upper = Pack::load(u + i), lower = Pack::load(u + i + Pack::kSize);
        for (Index t = 0; t < kColumns; ++t) {
          sums[t][0] = fused(upper, u[j + t], sums[t][0]);
          sums[t][1] = fused(lower, u[j + t], sums[t][1]);
        }
      }
      for (Index t = 0; t < kColumns; ++t) {
        const double* from = &gram_(0, listed_[j + t]);
        double* to = &scan_.gram[(j + t) * stride + i];
        sums[t][0].store(to);
        sums[t][1].store(to + Pack::kSize);
        for (Index r = 0; r < kRows; ++r) to[r] = from[listed_[i + r]] - to[r];
      }
    }
  }
  listed_.resize(count);
}

void Leaps::try_small_sets(Index places) {
  const State& state = fixed_state();
  listed_.clear();
  for (Index j = 0; j < size_; ++j) {
    if (is_free_[j] != 0) listed_.push_back(j);
  }
  const Index count = length(listed_);
  condition_listed();
  scan_.pull.resize(count);
  for (Index j = 0; j < count; ++j) scan_.pull[j] = state.linear[listed_[j]];
  scan_.run(
      places, state.value - cutoff(),
      [&](IndexSpan set) {
        Indices last;
        for (const Index member : set) last.push_back(listed_[member]);
        settle(last);
        return state.value - cutoff();
      },
      proof_->problem.linear.watch);
  work_ +=
      std::pow(double(count), 2) * double(eliminated_ + kStepOverhead + (places - 2) * count / 6);
}

void Leaps::check_sometimes() {
  constexpr double kWorkBetweenChecks = 1e7;
  if (work_ < next_check_) return;
  next_check_ = work_ + kWorkBetweenChecks;
  proof_->problem.linear.watch.check();
}

void Leaps::hand_back(double bound) {
  Node& rest = unfinished_.emplace_back(*node_);
  rest.free.clear();
  for (Index j = 0; j < size_; ++j) {
    if (is_free_[j] != 0) rest.free.push_back(node_->free[j]);
  }
  for (const Index at : fixed_) rest.fixed.push_back(node_->free[at]);
  rest.bound = std::max(rest.bound, bound / 2 + offset_);
}

// The given costs are those after `drops` columns were dropped, and may be overwritten.
void Leaps::visit(Index places, Index drops, Index free, Vector& given_costs) {
  // Trying all pairs or triples pays once the bound is this many of the dearest drops away.
  constexpr double kDropsWorthAScan = 4;
  const double work_before = work_;
  const Index drops_before = drops;
  Vector* costs = &given_costs;
  while (true) {
    const double bound = after_dropping_[drops].value, slack = cutoff() - bound;
    if (slack <= 0 || free < places) break;
    check_sometimes();
    Index indispensable = 0;
    Pack largest = -1.0;
    for (Index i = 0; i < costs->size(); i += Pack::kSize) {
      const Pack cost = Pack::load(costs->data() + i);
      indispensable += count_negative(Pack(slack) - cost);
      largest = max(largest, cost);
    }
    if (indispensable > places) break;
    const double top_cost = largest.greatest();
    if (places == 1) {
      try_singles(free);
      break;
    }
    if (places <= 3 && slack > kDropsWorthAScan * top_cost) {
      try_small_sets(places);
      break;
    }
    if (work_ - work_before > budget_) {
      hand_back(bound);
      break;
    }

    const Index top = std::find(costs->data(), costs->data() + size_ - 1, top_cost) - costs->data();
    (*costs)[top] = -1;
    is_free_[top] = 0;
    --free;
    fixed_.push_back(top);
    visit(places - 1, drops, free, *costs);
    fixed_.pop_back();
    eliminated_ = std::min(eliminated_, length(fixed_));

    dropped_.push_back(top);
    if (bound + top_cost >= cutoff()) break;
    State& next = after_dropping_[drops + 1];
    next.value =
        bound + eliminate(inverse_, inverse_pivots_, drops, top, after_dropping_[drops], next);
    ++drops;
    costs = &costs_[places];
    price_drops(drops, *costs);
  }
  for (; length(dropped_) > drops_before; dropped_.pop_back()) is_free_[dropped_.back()] = 1;
}

bool Leaps::process(const Proof& proof, Node& node, Outcome& outcome) {
  constexpr Index kMostColumns = 800;  // a larger inverse could not be interrupted in time
  // A run must outweigh the inverse that the next one starts with.
  constexpr double kLeastBudget = 3e7, kInversesInABudget = 30;
  const SubsetProblem& problem = proof.problem;
  const auto is_single = [&](Index group) { return problem.columns_of[group].size() == 1; };
  const Index places = node.places(problem);
  if (!problem.linear.loss.is_quadratic() || places < 2 || length(node.free) > kMostColumns ||
      !std::ranges::all_of(node.free, is_single) || !problem.constraints.are_plain(node.free)) {
    return false;
  }
  const std::optional<QuadraticModel> model = proof.tables.least_squares(node);
  if (!model) return false;
  proof_ = &proof;
  node_ = &node;
  outcome_ = &outcome;
  size_ = length(node.free);
  offset_ = problem.charge(node.fixed);
  after_fixing_.resize(places + 1);
  after_dropping_.resize(size_ + 1);
  costs_.resize(places + 1);
  fixed_.clear();
  dropped_.clear();
  unfinished_.clear();
  eliminated_ = 0;
  if (!condition_on_fixed(*model)) return false;
  const bool is_regular = invert();
  if (!is_regular && places > 3) return false;

  gram_pivots_.resize(gram_.rows(), places);
  inverse_pivots_.resize(gram_.rows(), size_);
  is_free_.setZero(gram_.rows());
  is_free_.head(size_).setOnes();
  work_ = std::pow(double(size_), 3);
  next_check_ = 0;
  budget_ = kLeastBudget + kInversesInABudget * work_;
  if (is_regular) {
    price_drops(0, costs_[places]);
    visit(places, 0, size_, costs_[places]);
  } else {
    try_small_sets(places);
  }
  // Every test was against this cutoff, or an earlier one above it.
  outcome.close(std::max(node.bound, proof.incumbents.cutoff()));
  outcome.work += work_;
  std::move(unfinished_.rbegin(), unfinished_.rend(), std::back_inserter(outcome.children));
  return true;
}

}  // namespace bregman
