#pragma once

#include "bregman/subset/search.hpp"

namespace bregman {

// Runs the heuristic at each of some rising values of k, on one problem after another. Each search
// starts from the last problem's answer at the same k, or else from the last k's.
class SubsetPath {
 public:
  using Visit = std::function<void(SearchResult&)>;

  explicit SubsetPath(IndexSpan ks) : ks_(ks), supports_(ks.size()) {}

  void follow(SubsetProblem& problem, const SubsetSettings& settings, SubsetSearch& search,
              const Visit& visit) {
    SharedTables tables(problem);
    for (Index i = 0; i < length(ks_); ++i) {
      problem.linear.watch.check();
      problem.constraints.set_k(ks_[i]);
      const Indices& start = supports_[is_first_ && i > 0 ? i - 1 : i];
      SearchResult result = search.run(problem, tables, settings,
                                       {.prove = false, .last_k = ks_.back(), .start = start});
      supports_[i] = result.subsets.front().support;
      visit(result);
    }
    is_first_ = false;
  }

 private:
  IndexSpan ks_;
  std::vector<Indices> supports_;
  bool is_first_ = true;
};

}  // namespace bregman
