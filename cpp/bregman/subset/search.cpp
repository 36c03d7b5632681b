#include "bregman/subset/search.hpp"

namespace bregman {

namespace {

constexpr Index kSidesteps = 4;

// Rounding decides which copy of a column the search meets first. The earliest is reported.
void prefer_earliest_twins(const SubsetProblem& problem, Subset& subset) {
  const Design& design = problem.linear.design;
  for (Index& group : subset.support) {
    for (Index twin = problem.twin_of[group]; twin < group; ++twin) {
      if (problem.twin_of[twin] != problem.twin_of[group]) continue;
      if (std::ranges::count(subset.support, twin)) continue;
      const auto column = std::ranges::find(subset.columns, problem.columns_of[group][0]);
      Vector old_values(design.rows()), new_values(design.rows());
      design.copy_column(*column, old_values);
      design.copy_column(*column = problem.columns_of[twin][0], new_values);
      if (old_values.cwiseProduct(new_values).dot(problem.linear.sample.weight) < 0)
        subset.weights.row(column - subset.columns.begin()) *= -1;
      group = twin;
    }
  }
  std::ranges::sort(subset.support);
}

}  // namespace

SearchResult SubsetSearch::run(SubsetProblem& problem, const SubsetSettings& settings,
                               const SearchPlan& plan) {
  const double started = seconds_now();
  SearchResult result{SearchStatus::kHeuristic, {}, 0, 0, {}};
  Incumbents incumbents(problem.budget, settings);
  const auto report = [&](double bound) {
    const double objective = incumbents.best_objective();
    result.trace.push_back({seconds_now() - started, objective, std::min(bound, objective)});
    if (plan.listener) plan.listener(result.trace.back());
  };

  std::optional<Tree> tree;
  CutOracle oracle(problem, settings, incumbents, brancher_, report);
  try {
    // Among few subsets, a proof finds the best sooner than a more thorough local search would.
    const bool few = std::pow(double(problem.candidates.size()), double(problem.budget)) < 1e7;
    local_.run(problem, settings, plan.start, plan.prove && few ? 0 : kSidesteps, incumbents);
    if (plan.prove) {
      report(local_.bound());
      if (settings.n_best == 1) problem.find_twins();  // runners-up may be each other's twins
      bool finished;
      if (plan.cutting_planes && problem.budget > 0 &&
          problem.budget < length(problem.candidates)) {
        oracle.bound = local_.bound();
        finished = plan.cutting_planes(oracle);
      } else {
        finished =
            tree.emplace(problem, settings, incumbents, local_.bound(), report).search(brancher_);
      }
      result.status = finished ? SearchStatus::kOptimal : SearchStatus::kNodeLimit;
    }
  } catch (const OutOfTime&) {
    result.status = SearchStatus::kTimeLimit;
  } catch (const Interrupted&) {
    if (incumbents.list().empty()) throw;
    result.status = SearchStatus::kInterrupted;
  }

  // Every subset, the incumbents too, is covered by a dual bound: no primal value enters this one.
  const double proved = tree ? tree->bound() : std::max(local_.bound(), oracle.bound);
  result.bound = std::min(proved, incumbents.best_objective());
  result.nodes = tree ? tree->nodes() : oracle.rounds;
  result.subsets = incumbents.list();
  prefer_earliest_twins(problem, result.subsets.front());
  if (result.status == SearchStatus::kOptimal &&
      !(result.bound >= incumbents.best_objective() * (1 - settings.gap))) {
    result.status = SearchStatus::kStalled;
  }
  report(result.bound);
  return result;
}

}  // namespace bregman
