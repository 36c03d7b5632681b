#include "bregman/subset/brancher.hpp"

namespace bregman {

namespace {

// The perspective multiplies the ridge by about the free groups for each place. That closes nodes
// only where the ridge matters already: as a share of what the best subset gains or, since classes
// that nearly separate are held back by little else, of what it leaves.
double ridge_share(const Proof& proof) {
  const double objective = proof.incumbents.best_objective();
  const double gain = proof.problem.null_objective - objective;
  const bool may_separate = proof.problem.linear.sample.classes() > 1;
  const double scale = may_separate ? std::min(gain, objective) : gain;
  return scale > 0 ? proof.incumbents.best_penalty() / scale : 0;
}

// Whether the whole search is over before a copy of the table and its first models would pay.
bool is_tiny(const SubsetProblem& problem) {
  constexpr double kSubsetsTimesRows = 5e5;
  const Index candidates = length(problem.candidates());
  const Index fewer = std::min(problem.budget(), candidates - problem.budget());
  auto size = double(problem.linear.design.rows());
  for (Index i = 0; i < fewer && size < kSubsetsTimesRows; ++i) {
    size *= double(candidates - i) / double(i + 1);
  }
  return size < kSubsetsTimesRows;
}

bool prefers_perspective(const Proof& proof, const Node& node) {
  constexpr double kStrongRidge = 0.1;
  constexpr double kAgainstGram = 2.5;  // a least-squares node costs far less than a planned one
  // A node that is taken to raise the global bound needs less, as no other source raises it as far.
  constexpr double kUsefulSpreadRidge = 0.2;
  const double share = ridge_share(proof);
  if (proof.problem.linear.loss.is_quadratic()) return share > kAgainstGram * kStrongRidge;
  const double spread = double(node.free.size()) / double(node.places(proof.problem));
  const bool is_for_bound = node.accuracy > 0;
  return share > kStrongRidge || is_tiny(proof.problem) ||
         (is_for_bound && share * spread > kUsefulSpreadRidge);
}

}  // namespace

void Brancher::list_sources(const Proof& proof, const Node& node) {
  const SubsetProblem& problem = proof.problem;
  const BoundChoice choice = proof.settings.bounds;
  sources_.clear();
  if (node.has_choice(problem) && choice != BoundChoice::kEnumeration) {
    const bool plans = choice == BoundChoice::kAuto && !prefers_perspective(proof, node);
    if (plans || choice == BoundChoice::kLeaps) sources_.push_back(&leaps_);
    if (plans || choice == BoundChoice::kPlanned) sources_.push_back(&planned_);
    sources_.push_back(&perspective_);
  }
  sources_.push_back(&enumeration_);
}

Outcome& Brancher::process(const Proof& proof, Node node) {
  outcome_.children.clear();
  outcome_.closed_bound = kInfinity;
  outcome_.work = 0;
  if (node.bound >= proof.incumbents.cutoff()) {
    outcome_.close(node.bound);
    return outcome_;
  }
  list_sources(proof, node);
  for (BoundSource* source : sources_) {
    if (source->process(proof, node, outcome_)) break;
  }
  return outcome_;
}

}  // namespace bregman
