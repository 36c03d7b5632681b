#include "bregman/linear/curvature.hpp"

#include "bregman/loss/pair_sums.hpp"

namespace bregman {
namespace {

// Whether taking one pair of columns at a time costs less than making the table's parts.
bool suits_pair_sums(const LinearProblem& problem, IndexSpan left, Index others) {
  constexpr Index kManyClasses = 24;  // from which one pair of columns makes a good tiled product
  constexpr double kEntryCost = 20;   // of making a part, in multiplications, mostly for its memory
  const double rows = double(problem.design.rows());
  return problem.loss.width() >= kManyClasses &&
         rows * length(left) * others <= kEntryCost * rows + problem.design.cost(left) * others;
}

void products_by_pair_sums(const LinearProblem& problem, const PairSums& loss,
                           const LossState& state, IndexSpan left, IndexSpan right, Matrix& out) {
  const IndexSpan others = right.empty() ? left : right;
  Vector other(problem.design.rows()), product(problem.design.rows()), sums;
  out.setZero();
  for (Index j = 0; j < length(others); ++j) {
    problem.design.copy_column(others[j], other);
    for (Index i = right.empty() ? j : 0; i < length(left); ++i) {
      problem.watch.check();
      problem.design.copy_column(left[i], product);
      product.array() *= other.array();
      loss.summed_curvature(state, product, sums, problem.watch);
      out.row(i).segment(j * sums.size(), sums.size()) = sums;
    }
  }
}

}  // namespace

void Curvature::assign(const LinearProblem& problem, const LossState& state) {
  // A part may take 16 MB, or as much as the state does.
  constexpr Index kPartEntries = 1 << 21;
  const Index pairs = problem.loss.pairs();
  state_ = &state;
  part_size_ = std::max(kPartEntries / problem.design.rows(), 2 * problem.loss.width());
  if (pairs <= part_size_) fill(problem, 0, pairs);
}

void Curvature::fill(const LinearProblem& problem, Index first, Index count) {
  part_.resize(problem.design.rows(), count);
  Index c = 0;
  for (Index pair = first; pair < first + count; ++pair) {
    while (Loss::pair_index(c + 1, 0) <= pair) ++c;
    problem.loss.curvature(*state_, c, pair - Loss::pair_index(c, 0), part_.col(pair - first));
  }
}

void Curvature::products(const LinearProblem& problem, IndexSpan left, IndexSpan right,
                         Matrix& out) {
  const Index pairs = problem.loss.pairs();
  if (pairs <= part_size_) return problem.design.products(left, right, part_, out, problem.watch);
  const Index others = length(right.empty() ? left : right);
  out.resize(length(left), others * pairs);
  const auto* sums = dynamic_cast<const PairSums*>(&problem.loss);
  if (sums && suits_pair_sums(problem, left, others)) {
    return products_by_pair_sums(problem, *sums, *state_, left, right, out);
  }
  for (Index first = 0; first < pairs; first += part_size_) {
    problem.watch.check();
    const Index count = std::min(part_size_, pairs - first);
    fill(problem, first, count);
    problem.design.products(left, right, part_, part_products_, problem.watch);
    for (Index j = 0; j < others; ++j) {
      out.middleCols(j * pairs + first, count) = part_products_.middleCols(j * count, count);
    }
  }
}

}  // namespace bregman
