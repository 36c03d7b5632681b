// What the bindings of every model that searches for a subset share.
#pragma once

#include "bindings/linear.hpp"
#include "bregman/subset/search.hpp"

namespace bregman::bindings {

// The settings of a search, as bregman._subset.search.SearchSettings holds them.
struct SubsetRequest {
  SubsetRequest(Arguments& arguments, const py::dict& given, const LinearRequest& linear);

  // Lets the search call Python's cutting-plane loop and, if it is the batch's only one, use
  // threads and show its progress.
  void join(Batch& batch, const py::dict& given);

  // Searches, records the outcome, and returns the best subset's model.
  Coefficients search(const LinearProblem& problem, IndexSpan variable_of_feature, Values spent,
                      SubsetSearch& work, Record& record) const;
  Coefficients report(const SubsetProblem& problem, const SearchResult& result,
                      Record& record) const;

  const LossChoice& loss;
  IndexSpan variable_of;  // for each column of the task
  SubsetRules rules;
  SubsetSettings settings;
  SearchPlan plan;
  bool refit, keep_trace;
};

// Lends the oracle to Python's loop, and turns what that raises into a stop.
bool run_cutting_planes(py::handle loop, CutOracle& oracle, Session& session);
void bind_cut_oracle(py::module_& module);

}  // namespace bregman::bindings
