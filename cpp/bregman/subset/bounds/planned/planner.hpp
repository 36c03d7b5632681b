#pragma once

#include "bregman/subset/bounds/elimination.hpp"
#include "bregman/subset/bounds/planned/region.hpp"

namespace bregman {

// Covers a node with regions whose fit on all their groups is, by a quadratic model, still too poor
// to matter. It reads no rows.
//
// The weakest free groups, as many as stay too poor together, make the first region. Every other
// support has a strongest member among the rest, and is covered by fixing that one and planning the
// weaker ones again. Neighbours in strength are fixed as a bundle that takes only one place, which
// covers every support that holds any of them. Bundles make a cover several times smaller.
class Planner {
 public:
  struct Goal {
    double target;        // the objective that a region should be predicted to reach
    Index most_regions;   // for each of the node's children; a larger child is left unplanned
    bool may_toll;        // then predictions are rough, even by the model
    Values surplus = {};  // if given, the share by which each group gains more than the model says
  };

  // Starts on a region with a model. Returns false if that is singular on all but the free groups.
  bool start(const SubsetProblem& problem, const Region& whole);
  // Appends the regions of one more child of the node, from the weakest to the most promising.
  // Returns whether any child is left. The goal may change from one to the next.
  bool plan_next(Goal goal, std::vector<Region>& regions);

  // Whether a region with bundles was too good to close, so that the plan is incomplete.
  bool has_overshot() const { return overshot_; }

  // After planning: the model's least objective on all the node's groups, or kUnplanned.
  double predict_whole(const Node& node);

 private:
  struct Ranked {
    double net_gain;
    Index group;
    Addition alone;
  };
  struct Level {
    Indices free;              // as given, then the groups that are already covered
    std::vector<Ranked> rest;  // the others, the weakest first
    double charge;
  };
  struct Stacked {
    Gain gain;
    Index depth;     // of the elimination, below it
    double surplus;  // its own and that of those below
  };

  double model_gain(Index group) { return elimination_.gain(problem_->columns_of[group]); }
  double scale_of(Index group) const {
    return goal_.surplus.empty() ? 1 : 1 + goal_.surplus[group];
  }
  double surplus() const { return stack_.empty() ? 0 : stack_.back().surplus; }
  double value() const { return elimination_.value() - surplus(); }
  void push(Gain gain);
  void pop(Index height);
  Addition try_adding(Index group);
  double charge_of(Index group) const { return problem_->constraints.charge(group); }
  double room(double charge) const { return value() + charge - goal_.target; }
  bool push_all(IndexSpan groups);
  bool is_dominated(IndexSpan free);
  void emit(Region region);
  void emit_unplanned(IndexSpan free);

  static void sort(Level& level);
  void rank(Level& level);
  double choose_toll(const Level& level, const Region& region) const;
  bool cover_weakest(Level& level, Index places, bool must_use_one);
  void rerank(Level& level);
  void cover_last_place(Index depth);
  Index push_bundle(std::span<const Ranked> rest, double allowance, double& least_charge);
  Index cover_bundle(Index depth, Index places, Index most);
  Index cover_next(Index depth, Index places, bool may_bundle);
  static void mark_covered(Level& level, Index count);
  void plan_child(Level& level, Index regions_before);
  void leave_next_unplanned(Level& level);
  void open(Level& level, Index places);
  void visit(Index depth, Index places);

  const SubsetProblem* problem_ = nullptr;
  std::shared_ptr<const QuadraticModel> model_;
  Goal goal_{};
  std::vector<Region>* regions_ = nullptr;
  Index places_ = 0, region_limit_ = 0;
  bool is_ranked_ = false, bundles_children_ = true, overshot_ = false;
  Elimination elimination_;
  std::vector<Stacked> stack_;  // the groups beyond those that the plan started with
  std::vector<Level> levels_;
  Indices fixed_, bundled_, all_;
};

}  // namespace bregman
