#pragma once

#include "bregman/subset/bounds/shared_tables.hpp"
#include "bregman/subset/heuristics/local_search.hpp"

namespace bregman {

// Each step of the local search costs several passes over the rows. So on a tall table, and under
// least squares, its start is first found by forward selection and swaps on a quadratic model. Any
// other loss's model is made again at each answer, until that stops improving. With `may_end`, the
// local search is not needed for its bound or its runners-up.
// `places` are the most that any search on these tables will fill.
void start_from_models(const SubsetProblem& problem, SharedTables& tables, Index places,
                       bool may_end, LocalSearch::Start& start);

}  // namespace bregman
