#pragma once

#include "bregman/subset/bounds/shared_tables.hpp"
#include "bregman/subset/cut_oracle.hpp"
#include "bregman/subset/heuristics/local_search.hpp"

namespace bregman {

// In the order of bregman.Status.
enum class SearchStatus { kOptimal, kTimeLimit, kNodeLimit, kInterrupted, kHeuristic, kStalled };

struct SearchPoint {
  double seconds, objective, bound;
};

struct SearchResult {
  SearchStatus status;
  std::vector<Subset> subsets;  // the best first; never empty
  double bound;
  Index nodes;
  std::vector<SearchPoint> trace;
};

struct SearchPlan {
  bool prove = true;
  Index last_k = 0;  // on a path, where only the best subset is of use, and no bound
  // Proves in place of branch and bound, and returns whether it finished.
  std::function<bool(CutOracle&)> cutting_planes = {};
  Indices start = {};                                     // a support from a related problem
  std::function<void(const SearchPoint&)> listener = {};  // may be called from any thread
};

// Local search, then a proof if one is wanted. Reaching a limit is a status.
class SubsetSearch {
 public:
  SearchResult run(SubsetProblem& problem, SharedTables& tables, const SubsetSettings& settings,
                   const SearchPlan& plan);

 private:
  LocalSearch local_;
  Brancher brancher_;
};

// The logistic fit on the best subset's columns, for a search under a surrogate loss.
Fit refit_logistic(const LinearProblem& searched, const SearchResult& result);

}  // namespace bregman
