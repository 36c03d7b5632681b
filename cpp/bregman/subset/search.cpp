#include "bregman/subset/search.hpp"

#include "bregman/subset/heuristics/model_search.hpp"
#include "bregman/subset/tree.hpp"
#include "bregman/subset/twins.hpp"

namespace bregman {
namespace {

// How many swaps for the worse the local search may make.
Index sidesteps_for(const SubsetProblem& problem, const SearchPlan& plan) {
  constexpr Index kSidesteps = 4;
  // Among this few subsets, a proof finds the best sooner than a thorough local search would.
  constexpr double kFewSubsets = 1e7;
  const double subsets = std::pow(double(problem.candidates().size()), double(problem.budget()));
  return plan.prove && subsets < kFewSubsets ? 0 : kSidesteps;
}

}  // namespace

SearchResult SubsetSearch::run(SubsetProblem& problem, SharedTables& tables,
                               const SubsetSettings& settings, const SearchPlan& plan) {
  const double started = seconds_now();
  const Watch unlimited = problem.linear.watch;
  problem.linear.watch.deadline = started + settings.time_limit;
  SearchResult result{SearchStatus::kHeuristic, {}, 0, 0, {}};
  Incumbents incumbents(problem, settings);
  const auto report = [&](double bound) {
    const double objective = incumbents.best_objective();
    result.trace.push_back({seconds_now() - started, objective, std::min(bound, objective)});
    if (plan.listener) plan.listener(result.trace.back());
  };

  const Proof proof{problem, settings, incumbents, tables};
  std::optional<Tree> tree;
  CutOracle oracle(proof, brancher_, report);
  const auto prove = [&] {
    report(local_.bound());
    if (settings.n_best == 1) find_twins(problem);  // runners-up may be each other's twins
    if (plan.cutting_planes && Node::root(problem, incumbents).has_choice(problem)) {
      oracle.bound = local_.bound();
      return plan.cutting_planes(oracle);
    }
    tree.emplace(proof, local_.bound(), report);
    return tree->search(brancher_);
  };
  const auto unfinished = [&] {
    const bool master_failed = !tree && oracle.rounds < settings.max_nodes;
    return master_failed ? SearchStatus::kStalled : SearchStatus::kNodeLimit;
  };
  try {
    local_.offer_intercept(problem, incumbents);
    LocalSearch::Start start{plan.start, {}, sidesteps_for(problem, plan)};
    const bool may_end = plan.prove || (plan.last_k > 0 && problem.linear.loss.is_quadratic());
    start_from_models(problem, tables, std::max(problem.budget(), plan.last_k), may_end, start);
    local_.run(problem, settings, start, incumbents);
    if (plan.prove) result.status = prove() ? SearchStatus::kOptimal : unfinished();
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
  problem.linear.watch = {};  // a search that was stopped still owes its model
  prefer_earliest_twins(problem, result.subsets.front());
  problem.linear.watch = unlimited;
  const double objective = incumbents.best_objective();
  const bool closes_gap = objective - result.bound <= incumbents.tolerance(objective);
  if (result.status == SearchStatus::kOptimal && !closes_gap) {
    result.status = SearchStatus::kStalled;
  }
  report(result.bound);
  return result;
}

Fit refit_logistic(const LinearProblem& searched, const SearchResult& result) {
  const auto loss = Loss::make(searched.sample, {});
  // An interrupted search still owes its model, so that refit runs to its end.
  const Watch watch = result.status == SearchStatus::kInterrupted ? Watch() : searched.watch;
  const LinearProblem logistic{searched.design, searched.sample, *loss, searched.penalty, watch};
  Fit fit;
  fit.columns = result.subsets.front().columns;
  fit.weights = result.subsets.front().weights;
  fit.evaluate(logistic);
  LinearSolver().solve(logistic, {}, fit);
  return fit;
}

}  // namespace bregman
