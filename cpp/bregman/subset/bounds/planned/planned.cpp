#include "bregman/subset/bounds/planned/planned.hpp"

#include "bregman/subset/bounds/shared_tables.hpp"
namespace bregman {
namespace {

// Of the cutoff: a region that is any closer to it is lost in the margins of single precision.
constexpr double kLeastSlack = 2e-4;

Region region_of(const SubsetProblem& problem, const Node& node,
                 std::shared_ptr<const QuadraticModel> model) {
  Region region{node.fixed, {}, node.free, node.places(problem), problem.charge(node.fixed)};
  region.model = std::move(model);
  return region;
}

// A child with more regions than this gets a model of its own. That costs a Hessian, and the
// child's place in a bundle, so an accurate model is kept for up to twice as many.
Index most_regions_for(const LinearProblem& linear, const ModelError& error,
                       const QuadraticModel& model) {
  constexpr double kLeast = 70, kForEachPass = 0.5, kUsualSpread = 0.05;
  const double passes = hessian_passes(linear, model.pull.size() / model.hessian->count);
  const double trust = std::clamp(kUsualSpread / error.spread(), 1.0, 2.0);
  return Index(trust * (kLeast + kForEachPass * passes));
}

// A region as a node. That may hold more supports than the region was planned to cover.
Node node_of(const Node& parent, const Region& region) {
  Node node;
  node.fixed = region.fixed;
  node.free = region.bundled;
  node.free.insert(node.free.end(), region.free.begin(), region.free.end());
  node.bound = parent.bound;
  node.weights = parent.weights;
  // Planning it in the same way again would never end.
  node.needs_precision =
      node.fixed.size() == parent.fixed.size() && node.free.size() == parent.free.size();
  return node;
}

}  // namespace

bool Planned::plan_exactly(const Proof& proof, Node& node, Outcome& outcome) {
  constexpr Index kMostRegions = 300;  // for each child: a few milliseconds of work
  const SubsetProblem& problem = proof.problem;
  std::optional<QuadraticModel> model = proof.tables.least_squares(node);
  const double cutoff = proof.incumbents.cutoff();
  if (!model) return false;
  const Region whole =
      region_of(problem, node, std::make_shared<QuadraticModel>(std::move(*model)));
  if (!planner_.start(problem, whole)) return false;
  const double work_of_region = std::pow(double(node.free.size()), 3);
  for (bool has_more = true; has_more;) {
    regions_.clear();
    has_more = planner_.plan_next({cutoff, kMostRegions, false}, regions_);
    outcome.work += double(regions_.size()) * work_of_region;
    for (const Region& region : regions_) {
      if (region.predicted >= cutoff) {
        outcome.close(std::max(node.bound, region.predicted));
      } else {
        outcome.children.push_back(node_of(node, region));
      }
    }
  }
  const double whole_bound = node.accuracy > 0 ? planner_.predict_whole(node) : 0;
  for (Node& child : outcome.children) child.bound = std::max(node.bound, whole_bound);
  return true;
}

// What the model does not claim goes to the tree. A single support is worth a try in any case.
void Planned::sort_regions(const Proof& proof, Index attempt, Outcome& outcome) {
  const bool has_cutoff = proof.incumbents.cutoff() < kInfinity;
  for (Region& region : regions_) {
    if (region.predicted != Region::kUnplanned && has_cutoff) {
      claims_.push_back({std::move(region), attempt});
    } else {
      outcome.children.push_back(node_of(*node_, region));
    }
  }
  regions_.clear();
}

// Splits a region that was refuted. Its parts inherit whatever error their free groups do not
// explain.
bool Planned::plan_again(const Proof& proof, const Claim& refuted, Outcome& outcome) {
  constexpr Index kMostParts = 12;  // more show a large error, which a new model would not share
  const Region& region = refuted.region;
  if (region.places == 0 || !replanner_.start(proof.problem, region)) return false;
  double error = region.predicted - refuted.optimum;
  for (const auto [group, fall] : std::span(region.gains).last(region.free.size())) {
    error -= error_.surplus()[group] * fall;
  }
  const double margin = double(refuted.attempt) * error_.spread() * distance_;
  const double target = proof.incumbents.cutoff() * (1 + kLeastSlack) + error + margin;
  // Tolls are predicted only roughly, so they are given up where a plan has failed twice.
  const Planner::Goal goal{target, kMostParts, refuted.attempt == 1, error_.surplus()};
  while (replanner_.plan_next(goal, regions_) && length(regions_) <= kMostParts) continue;
  if (replanner_.has_overshot() || length(regions_) > kMostParts) {
    regions_.clear();
    return false;
  }
  sort_regions(proof, refuted.attempt + 1, outcome);
  return true;
}

// Leaves the claims that replace those which were refuted.
void Planned::judge_claims(const Proof& proof, const Tiles& tiles, Outcome& outcome) {
  constexpr Index kMostAttempts = 3;  // after which a region gets a model of its own
  outcome.work += certifier_.run(proof, tiles, claims_);
  judged_.swap(claims_);
  claims_.clear();
  for (const Claim& claim : judged_) {
    if (claim.accuracy > 0) {
      node_->bound = std::max(node_->bound, claim.bound);
      continue;
    }
    if (claim.attempt == 1) error_.learn(claim.region, claim.optimum, distance_);
    if (claim.verdict == Claim::kCertified) {
      outcome.close(std::max(node_->bound, claim.bound));
      continue;
    }
    Node rest = node_of(*node_, claim.region);
    const bool may_plan = claim.verdict == Claim::kRefuted && claim.attempt < kMostAttempts &&
                          rest.has_choice(proof.problem);
    if (may_plan && plan_again(proof, claim, outcome)) continue;
    rest.needs_precision |= claim.verdict == Claim::kUndecided;
    outcome.children.push_back(std::move(rest));
  }
}

void Planned::bequeath(const QuadraticModel& model, double cutoff, Outcome& outcome) const {
  // From an anchor within this share of the cutoff, no descendant's scores move far enough to
  // change the curvature.
  constexpr double kSettled = 0.06;
  const bool is_settled = node_->hessian || (cutoff < kInfinity && distance_ < kSettled * cutoff);
  for (Node& child : outcome.children) {
    if (is_settled) child.hessian = model.hessian;
    child.bound = node_->bound;
  }
}

bool Planned::plan_and_certify(const Proof& proof, const Tiles& tiles, Node& node,
                               Outcome& outcome) {
  // After each batch of claims the model's error is known better, so they start small and double.
  constexpr Index kFirstBatch = 2, kLargestBatch = 24;
  // A refuted claim costs about ten, so predictions must clear the cutoff by this many spreads.
  constexpr double kSpreads = 1.9;
  const SubsetProblem& problem = proof.problem;
  const Subset best = proof.incumbents.best();
  const double charge = problem.charge(node.fixed);
  if (!modeller_.fit_anchor(problem, tiles, best.objective - charge, node)) return false;
  const auto model =
      std::make_shared<QuadraticModel>(modeller_.expand(problem, tiles, node, &best));
  const Region whole = region_of(problem, node, model);
  if (!planner_.start(problem, whole)) return false;

  const double cutoff = proof.incumbents.cutoff();
  error_ = proof.tables.model_error();
  error_.renew();
  const Index most_regions = most_regions_for(problem.linear, error_, *model);
  node_ = &node;
  distance_ = cutoff < kInfinity ? std::abs(model->anchor_value + charge - cutoff) : 0;
  regions_.clear();
  claims_.clear();
  certifier_.take_up(*model);
  if (node.accuracy > 0) claims_.push_back({whole, 1, node.accuracy});
  Index batch = kFirstBatch;
  for (bool has_more = true; has_more || !claims_.empty();) {
    const double margin = kSpreads * error_.spread() * distance_;
    const double target = cutoff * (1 + kLeastSlack) + margin;
    const Planner::Goal goal{target, most_regions, true, error_.surplus()};
    if (has_more) has_more = planner_.plan_next(goal, regions_);
    sort_regions(proof, 1, outcome);
    if (has_more && length(claims_) < batch) continue;
    judge_claims(proof, tiles, outcome);
    batch = std::min(2 * batch, kLargestBatch);
  }
  proof.tables.keep(error_);
  bequeath(*model, cutoff, outcome);
  return true;
}

bool Planned::process(const Proof& proof, Node& node, Outcome& outcome) {
  const SubsetProblem& problem = proof.problem;
  if (node.needs_precision) return false;
  if (problem.linear.loss.is_quadratic()) return plan_exactly(proof, node, outcome);
  Indices columns;
  problem.list_columns(node.groups(), columns);
  if (length(columns) * problem.linear.loss.free_width() > SharedTables::kLargestModel)
    return false;
  const Tiles* tiles = proof.tables.tiles();
  return tiles != nullptr && plan_and_certify(proof, *tiles, node, outcome);
}

}  // namespace bregman
