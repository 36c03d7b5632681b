#pragma once

#include "bregman/subset/bounds/planned/certifier.hpp"
#include "bregman/subset/bounds/planned/model_error.hpp"
#include "bregman/subset/bounds/planned/modeller.hpp"
#include "bregman/subset/bounds/planned/planner.hpp"

namespace bregman {

// Plans a node's cover on a quadratic model, and then certifies its regions in bulk. The regions
// that are refuted are split, and every verdict corrects the later plans. Under least squares the
// model is itself a bound, so nothing needs certifying. It suits a ridge too weak for the
// perspective to help.
class Planned final : public BoundSource {
 public:
  bool process(const Proof& proof, Node& node, Outcome& outcome) override;

 private:
  bool plan_exactly(const Proof& proof, Node& node, Outcome& outcome);
  bool plan_and_certify(const Proof& proof, const Tiles& tiles, Node& node, Outcome& outcome);
  void sort_regions(const Proof& proof, Index attempt, Outcome& outcome);
  bool plan_again(const Proof& proof, const Claim& refuted, Outcome& outcome);
  void bequeath(const QuadraticModel& model, double cutoff, Outcome& outcome) const;
  void judge_claims(const Proof& proof, const Tiles& tiles, Outcome& outcome);

  Planner planner_, replanner_;
  Certifier certifier_;
  Modeller modeller_;
  ModelError error_{0};
  double distance_ = 0;  // from the anchor of the node's model to the cutoff
  Node* node_ = nullptr;
  std::vector<Region> regions_;
  std::vector<Claim> claims_, judged_;
};

}  // namespace bregman
