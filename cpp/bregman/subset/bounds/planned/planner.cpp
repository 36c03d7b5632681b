#include "bregman/subset/bounds/planned/planner.hpp"

#include <algorithm>

namespace bregman {

// Stacks the group that was tried last.
void Planner::push(Gain gain) {
  stack_.push_back(
      {gain, elimination_.depth(), surplus() + (scale_of(gain.group) - 1) * gain.fall});
  elimination_.push();
}

void Planner::pop(Index height) {
  if (height == length(stack_)) return;
  elimination_.pop(stack_[height].depth);
  stack_.resize(height);
}

Addition Planner::try_adding(Index group) {
  const double fall = model_gain(group);
  return {fall, goal_.may_toll && fall < kInfinity ? elimination_.weight_norm() : 0};
}

bool Planner::push_all(IndexSpan groups) {
  for (const Index group : groups) {
    problem_->linear.watch.check();
    if (model_gain(group) == kInfinity) return false;
    elimination_.push();
  }
  return true;
}

bool Planner::is_dominated(IndexSpan free) {
  if (length(fixed_) + length(bundled_) + length(free) >= problem_->budget()) return false;
  all_ = fixed_;
  all_.insert(all_.end(), bundled_.begin(), bundled_.end());
  all_.insert(all_.end(), free.begin(), free.end());
  return problem_->constraints.is_dominated(all_);
}

void Planner::emit(Region region) {
  if (is_dominated(region.free)) return;
  region.fixed = fixed_;
  region.bundled = bundled_;
  region.model = model_;
  for (const Index group : fixed_) problem_->constraints.remove_conflicts(group, region.bundled);
  regions_->push_back(std::move(region));
}

void Planner::emit_unplanned(IndexSpan free) {
  overshot_ = overshot_ || !bundled_.empty();
  Region region;
  region.free.assign(free.begin(), free.end());
  emit(std::move(region));
}

void Planner::sort(Level& level) {
  const auto key = [](const Ranked& each) {
    return std::pair(std::isnan(each.net_gain) ? kInfinity : each.net_gain, each.group);
  };
  std::ranges::sort(level.rest, {}, key);
}

void Planner::rank(Level& level) {
  level.rest.clear();
  for (const Index group : level.free) {
    const Addition alone = try_adding(group);
    level.rest.push_back({scale_of(group) * alone.gain - charge_of(group), group, alone});
  }
  sort(level);
  level.free.clear();
}

// The toll that is best for as many of the weakest groups as would fit, if they were orthogonal and
// all shrunk by it. It is zero unless it makes enough room to pay for a slower descent.
double Planner::choose_toll(const Level& level, const Region& region) const {
  constexpr double kLeastShareOfRoom = 0.03;
  const double C = problem_->linear.penalty.C(), available = room(region.charge);
  double gains = 0, norms = 0, ridges = 0, charges = 0, count = 0;
  double compliance = C * double(region.places), slope = 0, saving = 0;
  for (const auto& [net_gain, group, alone] : level.rest) {
    if (!(alone.norm > 0)) continue;
    gains += alone.gain;
    norms += alone.norm;
    ridges += alone.norm * alone.norm / (2 * C);
    compliance += 1 / alone.curvature();
    const double new_saving = norms * norms / (2 * compliance) - ridges;
    if (gains - std::max(new_saving, 0.0) >= available) break;
    slope = norms / compliance;
    saving = new_saving;
    charges += charge_of(group) - region.prepaid;
    ++count;
  }
  if (!(saving > kLeastShareOfRoom * available)) return 0;
  const double toll = std::max(0.0, C * slope * slope / 2 - charges / count);
  return toll * double(region.places) < available ? toll : 0;
}

// Makes a region of the weakest groups that are left, and leaves them stacked. Returns whether it
// took any.
bool Planner::cover_weakest(Level& level, Index places, bool must_use_one) {
  // A stronger group may still fit if it is redundant, but seldom after this many did not.
  constexpr Index kMostMisses = 3;
  constexpr Index kGroupsPerCheck = 64;
  double prepaid = must_use_one ? kInfinity : 0;
  for (const Ranked& each : level.rest) prepaid = std::min(prepaid, charge_of(each.group));
  Region region;
  region.places = places;
  region.charge = level.charge + prepaid;
  region.prepaid = prepaid;
  const double toll = goal_.may_toll ? choose_toll(level, region) : 0;
  region.refund = toll * double(places);
  double saved = -region.refund;
  Index misses = 0, left = 0;
  for (const Ranked& next : level.rest) {
    bool fits = false;
    if (misses < kMostMisses) {
      const Addition addition = try_adding(next.group);
      const Toll tolled(addition, toll + charge_of(next.group) - prepaid,
                        problem_->linear.penalty.ridge());
      const double saving = tolled.slope > 0 ? addition.gain - tolled.gain : 0;
      const Gain gain{next.group, addition.gain - saving};
      fits = scale_of(gain.group) * gain.fall < room(region.charge) + saved;
      if (fits) {
        push(gain);
        saved += saving;
        region.free.push_back(next.group);
        if (goal_.may_toll) region.tolls.push_back(tolled);
      }
    }
    misses = fits ? 0 : misses + 1;
    if (!fits) level.rest[left++] = next;
    if (fits && length(region.free) % kGroupsPerCheck == 0) problem_->linear.watch.check();
  }
  level.rest.resize(left);
  const bool took_any = !region.free.empty();
  if (!took_any && must_use_one) return false;
  level.free.insert(level.free.end(), region.free.begin(), region.free.end());
  region.predicted = elimination_.value() + region.charge + saved;
  region.expected = region.predicted - surplus();
  if (!goal_.surplus.empty()) {
    for (const Stacked& stacked : stack_) region.gains.push_back(stacked.gain);
  }
  emit(std::move(region));
  return took_any;
}

// With the first region stacked. What a group adds to that says as much of it as its gain alone.
void Planner::rerank(Level& level) {
  for (Ranked& each : level.rest) {
    const double added = model_gain(each.group);
    const double mean = added < kInfinity ? std::sqrt(each.alone.gain * added) : added;
    each.net_gain = scale_of(each.group) * mean - charge_of(each.group);
  }
  sort(level);
}

// After the first region: more of its kind, or else the weakest group alone.
void Planner::cover_last_place(Index depth) {
  Level& level = levels_[depth];
  const Index stacked = length(stack_);
  const bool took_any = cover_weakest(level, 1, true);
  pop(stacked);
  if (!took_any) mark_covered(level, cover_next(depth, 1, false));
}

// Stacks the first group, and the next ones while they all gain less than the allowance beyond the
// least of their charges. Returns how many, which is none if the first is singular.
Index Planner::push_bundle(std::span<const Ranked> rest, double allowance, double& least_charge) {
  const double before = value();
  Index count = 0;
  least_charge = kInfinity;
  for (const Ranked& next : rest) {
    const double charge = std::min(least_charge, charge_of(next.group));
    const Gain gain{next.group, model_gain(next.group)};
    const double total = before - value() + scale_of(gain.group) * gain.fall;
    if (total == kInfinity || (count > 0 && total - charge >= allowance)) break;
    push(gain);
    least_charge = charge;
    ++count;
  }
  return count;
}

// Covers the supports whose strongest member is among up to `most` next groups. Returns how many.
Index Planner::cover_bundle(Index depth, Index places, Index most) {
  // A bundle may use this many times its even share of the room, since those after it are weaker.
  constexpr double kSharesOfRoom = 1.7;
  const Level& level = levels_[depth];
  const Index stacked = length(stack_);
  const double allowance = kSharesOfRoom * room(level.charge) / double(places);
  double least_charge;
  const Index pushed = push_bundle(std::span(level.rest).first(most), allowance, least_charge);
  const Index count = std::max<Index>(pushed, 1);
  Indices& stack = count == 1 ? fixed_ : bundled_;
  for (Index i = 0; i < count; ++i) stack.push_back(level.rest[i].group);

  Level& child = levels_[depth + 1];
  child.charge = level.charge + least_charge;
  child.free.clear();
  if (places > 1) child.free = level.free;
  if (count == 1) problem_->constraints.remove_conflicts(stack.back(), child.free);
  if (pushed == 0) {
    emit_unplanned(child.free);
  } else {
    visit(depth + 1, places - 1);
  }
  stack.resize(stack.size() - count);
  pop(stacked);
  return count;
}

// A bundle is too large if the groups below it can make a region that is too good to close.
Index Planner::cover_next(Index depth, Index places, bool may_bundle) {
  const Index before = length(*regions_);
  for (Index most = may_bundle ? length(levels_[depth].rest) : 1;;) {
    const Index count = cover_bundle(depth, places, most);
    if (!overshot_ || count == 1) return count;
    regions_->resize(before);
    overshot_ = false;
    most = count * 2 / 3;
  }
}

void Planner::mark_covered(Level& level, Index count) {
  for (Index i = 0; i < count; ++i) level.free.push_back(level.rest[i].group);
  level.rest.erase(level.rest.begin(), level.rest.begin() + count);
}

void Planner::open(Level& level, Index places) {
  const Index stacked = length(stack_);
  rank(level);
  cover_weakest(level, places, false);
  if (places > 1) rerank(level);
  pop(stacked);
}

// Past the limit on regions, or after an overshoot, its cover is incomplete and must be discarded.
void Planner::visit(Index depth, Index places) {
  Level& level = levels_[depth];
  if (is_dominated(level.free)) return;
  const bool is_single = level.free.empty() && bundled_.empty();
  if (!is_single && room(level.charge) <= 0) return emit_unplanned(level.free);
  problem_->linear.watch.check();
  open(level, places);
  while (!level.rest.empty() && !overshot_ && length(*regions_) <= region_limit_) {
    if (places == 1) {
      cover_last_place(depth);
    } else {
      mark_covered(level, cover_next(depth, places, true));
    }
  }
}

// As a step of `visit`, but a child that needs too many regions is left for a model of its own.
bool Planner::plan_next(Goal goal, std::vector<Region>& regions) {
  goal_ = goal;
  regions_ = &regions;
  Level& level = levels_[0];
  const Index before = length(regions), places = places_;
  region_limit_ = before + goal.most_regions;
  if (!is_ranked_ && !bundled_.empty() && room(level.charge) <= 0) {
    overshot_ = true;
  } else if (!is_ranked_) {
    open(level, places);
    is_ranked_ = true;
  } else if (places == 1) {
    cover_last_place(0);
  } else {
    plan_child(level, before);
  }
  return !level.rest.empty() && !overshot_;
}

void Planner::plan_child(Level& level, Index regions_before) {
  const Index count = cover_next(0, places_, bundles_children_);
  if (length(*regions_) <= region_limit_) return mark_covered(level, count);
  regions_->resize(regions_before);
  bundles_children_ = false;  // only a single group can be fixed in a node
  if (count == 1) leave_next_unplanned(level);
}

void Planner::leave_next_unplanned(Level& level) {
  Indices weaker = level.free;
  fixed_.push_back(level.rest.front().group);
  problem_->constraints.remove_conflicts(fixed_.back(), weaker);
  emit_unplanned(weaker);
  fixed_.pop_back();
  mark_covered(level, 1);
}

bool Planner::start(const SubsetProblem& problem, const Region& whole) {
  problem_ = &problem;
  fixed_ = whole.fixed;
  bundled_ = whole.bundled;
  places_ = whole.places;
  is_ranked_ = false;
  overshot_ = false;
  bundles_children_ = true;
  levels_.resize(std::max(length(levels_), places_ + 1));
  levels_[0].free = whole.free;
  levels_[0].charge = whole.charge - whole.prepaid;
  model_ = whole.model;
  elimination_.reset(*model_);
  stack_.clear();
  if (elimination_.gain(problem.base_columns) == kInfinity) return false;
  elimination_.push();
  return push_all(fixed_) && push_all(bundled_);
}

double Planner::predict_whole(const Node& node) {
  if (!push_all(node.free)) return Region::kUnplanned;
  return elimination_.value() + problem_->charge(node.fixed);
}

}  // namespace bregman
