#include "bregman/isotonic/derivative_tree.hpp"

#include <algorithm>
#include <utility>

#include "bregman/numerics/pack.hpp"

namespace bregman {
namespace {

// The height of the walls at the ends of the domain, and the filling of unused slots.
constexpr double kWall = 1e300;

alignas(64) constexpr double kPosition[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                              11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                              22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

// Moves the upper half of an array into another, and marks the rest of both unused.
template <class T, int N>
void move_tail(T (&from)[N], T (&to)[N], int first, int kept, T unused) {
  std::fill(std::copy(from + first, from + N, to), to + N, unused);
  std::fill(from + kept, from + N, unused);
}

template <class T, int N>
void insert_at(T (&values)[N], int position, T value) {
  std::copy_backward(values + position, values + N - 1, values + N);
  values[position] = value;
}

}  // namespace

DerivativeTree::Id DerivativeTree::new_branch() {
  Branch& branch = branches_[branch_count_];
  branch = {};
  std::ranges::fill(branch.g, kWall);
  return branch_count_++;
}

void DerivativeTree::reset(double low, double high, Index steps) {
  // A step adds two points, and a split leaves both halves at least half full.
  const Index most_leaves = 2 * steps / (kLeafPoints / 2 - 2) + 2;
  require(most_leaves < std::numeric_limits<Id>::max(), "Too many points for max_slope.");
  Leaf& leaf = *leaves_.reserve(most_leaves);
  leaf = {{low, low, high, high}, {-kWall}};
  std::fill(leaf.g + 3, std::end(leaf.g), kWall);
  branches_.reserve(most_leaves / (kFanout / 2 - 1) + 16);
  leaf_count_ = height_ = root_size_ = 1;
  branch_count_ = lowest_entry_ = 0;
  root_ = new_branch();
  Branch& root = branches_[root_];
  root.g[0] = -kWall;
  root.size[0] = 4;
  path_[0] = {&root, 0, {}, {}};
}

double DerivativeTree::update_leaf(Leaf& leaf, int size, Map map, double rise) {
  alignas(64) double padded_f[8 + kLeafPoints], padded_g[8 + kLeafPoints];
  double *f = padded_f + 8, *g = padded_g + 8;
  f[-2] = f[-1] = g[-2] = g[-1] = 0;
  int below = 0;
  for (int i = 0; i < kLeafPoints; i += Pack::kSize) {
    const Pack old_f = Pack::load(leaf.f + i);
    const Pack new_g = Pack::load(leaf.g + i) + fused(map.slope, old_f, map.offset);
    new_g.store(g + i);
    (old_f + map.shift).store(f + i);
    below += count_negative(new_g);
  }
  // Rounding can put the zero just outside the leaf that the branches chose.
  const int right = std::clamp(below, 1, size - 1), left = right - 1;
  const double share = std::clamp(-g[left] / std::max(g[right] - g[left], 1e-300), 0.0, 1.0);
  const double zero = f[left] + share * (f[right] - f[left]);

  for (int i = 0; i < kLeafPoints; i += Pack::kSize) {
    const Pack position = Pack::load(kPosition + i), gap = double(right);
    if_less(position, gap, Pack::load(f + i), Pack::load(f + i - 2) + rise).store(leaf.f + i);
    if_less(position, gap, Pack::load(g + i), Pack::load(g + i - 2)).store(leaf.g + i);
  }
  leaf.f[right] = zero;
  leaf.f[right + 1] = zero + rise;
  leaf.g[right] = leaf.g[right + 1] = 0;
  return zero;
}

// The entered child's first point lies left of the zero, and the rest of it is owed nothing.
inline void DerivativeTree::update_branch(Branch& branch, int entered, Map left, Map right) {
  for (int i = 0; i < kFanout; i += Pack::kSize) {
    const Pack side = Pack::load(kPosition + i) - double(entered);
    const auto sided = [&](double Map::* part) {
      return if_less(0.0, side, right.*part, left.*part);
    };
    const auto unless_entered = [&](Pack debt) { return if_less(0.0, side * side, debt, 0.0); };
    const Pack slope = sided(&Map::slope), offset = sided(&Map::offset), shift = sided(&Map::shift);
    const Pack f = Pack::load(branch.f + i), owed_shift = Pack::load(branch.shift + i);
    (Pack::load(branch.g + i) + fused(slope, f, offset)).store(branch.g + i);
    (f + shift).store(branch.f + i);
    unless_entered(Pack::load(branch.slope + i) + slope).store(branch.slope + i);
    unless_entered(Pack::load(branch.offset + i) + fused(slope, owed_shift, offset))
        .store(branch.offset + i);
    unless_entered(owed_shift + shift).store(branch.shift + i);
  }
}

// The size of the node that the path enters from this level.
DerivativeTree::Id& DerivativeTree::size_below(int level) {
  return level < height_ ? path_[level].branch->size[path_[level].position] : root_size_;
}

// Whether, after the map, the zero lies between the first points of a branch's outer children.
bool DerivativeTree::holds_zero(int level, Map map) {
  const Branch& branch = *path_[level].branch;
  const auto is_below = [&](int at) {
    return branch.g[at] + (map.slope * branch.f[at] + map.offset) < 0;
  };
  return int(is_below(0)) & int(!is_below(size_below(level + 1) - 1));
}

void DerivativeTree::defer(int level, Map left, Map right) {
  if (level == height_) return;
  path_[level].left = path_[level].left.then(left);
  path_[level].right = path_[level].right.then(right);
}

void DerivativeTree::catch_up(int level) {
  Visit& visit = path_[level];
  update_branch(*visit.branch, visit.position, visit.left, visit.right);
  defer(level + 1, visit.left, visit.right);
  visit.left = visit.right = {};
}

double DerivativeTree::step(double weight, double y, double rise) {
  Map map{weight, -weight * y, 0};
  int level = std::exchange(lowest_entry_, 0);
  while (level + 1 < height_ && !holds_zero(level, map)) catch_up(++level);
  defer(level + 1, map, map.then({0, 0, rise}));

  for (Branch* branch = path_[level].branch;; --level) {
    int below = 0;
    for (int i = 0; i < kFanout; i += Pack::kSize) {
      below += count_negative(Pack::load(branch->g + i) +
                              fused(map.slope, Pack::load(branch->f + i), map.offset));
    }
    const int at = std::max(below - 1, 0);
    const Map owed = Map{branch->slope[at], branch->offset[at], branch->shift[at]}.then(map);
    update_branch(*branch, at, map, map.then({0, 0, rise}));
    path_[level].branch = branch;
    path_[level].position = at;
    map = owed;
    if (level == 0) break;
    branch = &branches_[branch->child[at]];
  }
  Id& size = size_below(0);
  const double zero =
      update_leaf(leaves_[path_[0].branch->child[path_[0].position]], size, map, rise);
  size += 2;
  if (size > kLeafPoints - 2) split();
  return zero;
}

// Splits the leaf at the end of the path, then each branch that this fills. Nothing is owed to a
// node on the path, so both halves start with no debt.
void DerivativeTree::split() {
  Id size = size_below(0), kept = size / 2 + 1, moved = size - size / 2;
  Id sibling = leaf_count_++;
  Leaf &full = leaves_[path_[0].branch->child[path_[0].position]], &leaf = leaves_[sibling];
  move_tail(full.f, leaf.f, kept - 1, kept, 0.0);
  move_tail(full.g, leaf.g, kept - 1, kept, kWall);
  double first_f = leaf.f[0], first_g = leaf.g[0];

  for (int level = 0;; ++level) {
    Visit& parent = path_[level];
    if (level == height_) {
      const Id old_root = std::exchange(root_, new_branch());
      parent = {&branches_[root_], 0, {}, {}};
      parent.branch->child[0] = old_root;
      parent.branch->g[0] = -kWall;
      ++height_;
      root_size_ = 1;
    } else if (level > 0) {
      catch_up(level);
    }
    lowest_entry_ = level;  // below here, the path may lead into the wrong half
    Branch& branch = *parent.branch;
    const int next = parent.position + 1;
    branch.size[parent.position] = kept;
    insert_at(branch.f, next, first_f);
    insert_at(branch.g, next, first_g);
    insert_at(branch.child, next, sibling);
    insert_at(branch.size, next, moved);
    for (auto* debt : {&branch.slope, &branch.offset, &branch.shift}) insert_at(*debt, next, 0.0);
    ++size_below(level + 1);
    if (size_below(level + 1) < kFanout) return;

    kept = moved = kFanout / 2;
    sibling = new_branch();
    Branch& other = branches_[sibling];
    for (auto field : {&Branch::f, &Branch::slope, &Branch::offset, &Branch::shift}) {
      move_tail(branch.*field, other.*field, kept, kept, 0.0);
    }
    move_tail(branch.g, other.g, kept, kept, kWall);
    move_tail(branch.child, other.child, kept, kept, 0);
    move_tail(branch.size, other.size, kept, kept, 0);
    first_f = other.f[0];
    first_g = other.g[0];
  }
}

}  // namespace bregman
