#pragma once

#include "bregman/subset/bounds/shared_tables.hpp"
#include "bregman/subset/heuristics/local_search.hpp"

namespace bregman {

// On a tall table, each step of the local search costs several passes over the rows. So its start
// is first found by forward selection and swaps on a quadratic model, which is made again at each
// answer until that stops improving. Any other table's start is left as it is.
void start_from_models(const SubsetProblem& problem, SharedTables& tables, bool will_prove,
                       LocalSearch::Start& start);

}  // namespace bregman
