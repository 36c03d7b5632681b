#include "bregman/subset/heuristics/model_search.hpp"

#include "bregman/subset/bounds/elimination.hpp"
#include "bregman/subset/bounds/planned/modeller.hpp"

namespace bregman {
namespace {

class ModelSearch {
 public:
  ModelSearch(const SubsetProblem& problem, const QuadraticModel& model)
      : problem_(problem), model_(model) {}

  Indices fill(Indices support) {
    add_best(support, problem_.budget());
    return support;
  }

  // Refills each place in turn with the best group for it, or with none, until nothing changes.
  Indices improve(Indices support) {
    constexpr Index kMostSweeps = 10;  // rounding could otherwise keep twins trading places
    for (Index sweep = 0; sweep < kMostSweeps; ++sweep) {
      const Indices before = sorted(support);
      for (Index turns = length(support); turns > 0; --turns) {
        support.erase(support.begin());
        add_best(support, length(support) + 1);
      }
      add_best(support, problem_.budget());
      if (sorted(support) == before) break;
    }
    return sorted(support);
  }

  // Leaves a local optimum by barring each of its `count` weakest groups in turn.
  Indices escape(Indices support, Index count) {
    for (const Index group : weakest(support, count)) {
      Indices other = support;
      if (std::erase(other, group) == 0) continue;
      barred_ = group;
      other = improve(fill(other));
      barred_.reset();
      if (objective(other) < objective(support)) support = improve(other);
    }
    return support;
  }

 private:
  static Indices sorted(Indices groups) {
    std::ranges::sort(groups);
    return groups;
  }

  void push(IndexSpan columns) {
    if (elimination_.gain(columns) < kInfinity) elimination_.push();
  }

  // Also leaves the support stacked.
  double objective(IndexSpan support) {
    elimination_.reset(model_);
    push(problem_.base_columns);
    for (const Index group : support) push(problem_.columns_of[group]);
    return elimination_.value() + problem_.charge(support);
  }

  Indices weakest(const Indices& support, Index count) {
    std::vector<std::pair<double, Index>> ranked;
    for (const Index group : support) {
      Indices others = support;
      std::erase(others, group);
      ranked.emplace_back(objective(others), group);
    }
    std::ranges::sort(ranked);
    Indices groups;
    for (Index i = 0; i < std::min(count, length(ranked)); ++i) groups.push_back(ranked[i].second);
    return groups;
  }

  void add_best(Indices& support, Index size) {
    const Constraints& constraints = problem_.constraints;
    objective(support);
    while (length(support) < size) {
      problem_.linear.watch.check();
      std::optional<Index> best;
      double best_gain = 0;
      for (const Index group : constraints.candidates()) {
        if (group == barred_ || std::ranges::count(support, group)) continue;
        if (!constraints.admits(support, group)) continue;
        const double gain =
            elimination_.gain(problem_.columns_of[group]) - constraints.charge(group);
        if (!(gain > best_gain && gain < kInfinity)) continue;
        best = group;
        best_gain = gain;
      }
      if (!best) return;
      support.push_back(*best);
      push(problem_.columns_of[*best]);
    }
  }

  const SubsetProblem& problem_;
  const QuadraticModel& model_;
  Elimination elimination_;
  std::optional<Index> barred_;
};

// A node whose anchor is this support, and whose model has every candidate.
void centre_on(const SubsetProblem& problem, const Indices& support, Node& node) {
  node.fixed = support;
  node.free.clear();
  std::ranges::set_difference(problem.candidates(), support, std::back_inserter(node.free));
}

// Returns whether the last model found nothing better than the support that it was made at.
bool search_tiles(const SubsetProblem& problem, const Tiles& tiles, LocalSearch::Start& start) {
  constexpr Index kMostModels = 6;
  Modeller modeller;
  Node node;
  node.weights.setZero(problem.linear.design.features() + 1, problem.linear.loss.width());
  node.weights.row(0) = problem.linear.loss.first_intercept();
  Indices support, support_columns;
  double best = kInfinity;
  for (Index models = 0; models < kMostModels; ++models) {
    centre_on(problem, support, node);
    const double level = std::min(best, problem.null_objective);
    if (!modeller.fit_anchor(problem, tiles, level, node)) return false;
    const double objective = modeller.anchor_objective() + problem.charge(support);
    if (!(objective < best)) return false;
    best = objective;
    problem.list_columns(support, support_columns);
    start.support = support;
    start.weights = node.weights(support_columns, Eigen::all);

    const QuadraticModel model = modeller.expand(problem, tiles, node, nullptr);
    support = ModelSearch(problem, model).improve(support);
    if (support == start.support) return true;
  }
  return false;
}

}  // namespace

void start_from_models(const SubsetProblem& problem, SharedTables& tables, Index places,
                       bool may_end, LocalSearch::Start& start) {
  // Below this many rows the local search takes milliseconds, and its exact fits find more.
  constexpr Index kLeastRows = 10'000;
  // A model should cost no more than the passes that the local search makes for each place.
  constexpr Index kCoordinatesPerPlace = 60;
  const LinearProblem& linear = problem.linear;
  const bool is_exact = linear.loss.is_quadratic() && !linear.penalty.has_signs();
  if (!is_exact && (linear.design.rows() < kLeastRows || !start.support.empty())) return;
  Node whole;
  whole.free = problem.candidates();
  if (!whole.has_choice(problem)) return;
  Indices columns;
  problem.list_columns(whole.free, columns);
  const Index size = length(columns) * linear.loss.free_width();
  if (size > std::min(kCoordinatesPerPlace * places, SharedTables::kLargestModel)) return;

  bool is_settled = false;
  if (linear.loss.is_quadratic()) {
    const QuadraticModel model = *tables.least_squares(whole);
    ModelSearch search(problem, model);
    start.support = search.escape(search.improve(search.fill(start.support)), start.sidesteps);
    is_settled = true;
  } else if (const Tiles* tiles = tables.tiles()) {
    is_settled = search_tiles(problem, *tiles, start);
  }
  if (is_exact || may_end) start.sidesteps = 0;
  start.is_final = may_end && is_settled && !linear.penalty.has_signs() &&
                   !problem.constraints.is_dominated(start.support);
}

}  // namespace bregman
