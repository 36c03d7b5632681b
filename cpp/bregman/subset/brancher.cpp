#include "bregman/subset/brancher.hpp"

namespace bregman {

void Brancher::list_sources(const Proof& proof, const Node& node) {
  // With one place left and this few candidates, trying each costs less than a relaxation saves.
  constexpr Index kMostEnumerated = 64;
  const SubsetProblem& problem = proof.problem;
  const BoundChoice choice = proof.settings.bounds;
  sources_.clear();
  if (node.has_choice(problem) && choice != BoundChoice::kEnumeration) {
    const bool few = node.places(problem) == 1 && length(node.free) <= kMostEnumerated;
    if (!few || choice != BoundChoice::kAuto) sources_.push_back(&perspective_);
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
