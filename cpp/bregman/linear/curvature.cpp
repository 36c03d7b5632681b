#include "bregman/linear/curvature.hpp"

namespace bregman {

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
