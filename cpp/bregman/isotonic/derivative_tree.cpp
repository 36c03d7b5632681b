#include "bregman/isotonic/derivative_tree.hpp"

#include <algorithm>
#include <utility>

#include "bregman/base/pack.hpp"

namespace bregman {
namespace {

// The height of the walls at the ends of the domain, and the filling of unused slots.
constexpr double kWall = 1e300;

alignas(64) constexpr double kPosition[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                              11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                              22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

// Writes the images of a node's N points to f and g, and counts those that are below zero.
template <int N>
int transform_points(const auto& node, double* f, double* g, const auto& map) {
  const Pack slope = map.slope, offset = map.offset, shift = map.shift;
  int below = 0;
  for (int i = 0; i < N; i += Pack::kSize) {
    const Pack old_f = Pack::load(node.f + i);
    const Pack new_g = Pack::load(node.g + i) + fused(slope, old_f, offset);
    new_g.store(g + i);
    (old_f + shift).store(f + i);
    below += count_negative(new_g);
  }
  return below;
}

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
  Branch& branch = branches_[branch_count_] = Branch{};
  std::ranges::fill(branch.g, kWall);
  return branch_count_++;
}

void DerivativeTree::reset(double low, double high, Index steps) {
  // A step adds two points, and a split leaves both halves at least half full.
  const Index most_leaves = 2 * steps / (kLeafPoints / 2 - 2) + 2;
  require(most_leaves < std::numeric_limits<Id>::max(), "Too many points for max_slope.");
  Leaf& leaf = *leaves_.reserve(most_leaves) = Leaf{{low, low, high, high}, {-kWall}};
  std::fill(leaf.g + 3, std::end(leaf.g), kWall);
  branches_.reserve(most_leaves / (kFanout / 2 - 1) + 16);
  leaf_count_ = 1, branch_count_ = 0, height_ = 1, root_size_ = 1;
  Branch& root = branches_[root_ = new_branch()];
  root.g[0] = -kWall, root.size[0] = 4;
}

double DerivativeTree::update_leaf(Leaf& leaf, int size, Map map, double rise) {
  alignas(64) double padded_f[8 + kLeafPoints], padded_g[8 + kLeafPoints];
  double *f = padded_f + 8, *g = padded_g + 8;
  f[-2] = f[-1] = g[-2] = g[-1] = 0;
  const int below = transform_points<kLeafPoints>(leaf, f, g, map);
  // Rounding can put the zero just outside the leaf that the branches chose.
  const int right = std::clamp(below, 1, size - 1), left = right - 1;
  const double share = std::clamp(-g[left] / std::max(g[right] - g[left], 1e-300), 0.0, 1.0);
  const double zero = f[left] + share * (f[right] - f[left]);

  for (int i = 0; i < kLeafPoints; i += Pack::kSize) {
    const Pack position = Pack::load(kPosition + i), gap = double(right);
    if_less(position, gap, Pack::load(f + i), Pack::load(f + i - 2) + rise).store(leaf.f + i);
    if_less(position, gap, Pack::load(g + i), Pack::load(g + i - 2)).store(leaf.g + i);
  }
  leaf.f[right] = zero, leaf.f[right + 1] = zero + rise;
  leaf.g[right] = leaf.g[right + 1] = 0;
  return zero;
}

double DerivativeTree::step(double weight, double y, double rise) {
  Visit path[16];
  Map map{weight, -weight * y, 0};
  Id node = root_;
  for (int level = height_ - 1; level >= 0; --level) {
    Branch& branch = branches_[node];
    const int at = std::max(transform_points<kFanout>(branch, branch.f, branch.g, map) - 1, 0);
    const Map owed{branch.slope[at] + map.slope,
                   branch.offset[at] + map.offset + map.slope * branch.shift[at],
                   branch.shift[at] + map.shift};
    for (int i = 0; i < kFanout; i += Pack::kSize) {
      const Pack side = Pack::load(kPosition + i) - double(at);
      const Pack moved = if_less(0.0, side, rise, 0.0), shift = Pack::load(branch.shift + i);
      const auto unless_entered = [&](Pack debt) { return if_less(0.0, side * side, debt, 0.0); };
      (Pack::load(branch.f + i) + moved).store(branch.f + i);
      unless_entered(Pack::load(branch.slope + i) + map.slope).store(branch.slope + i);
      unless_entered(Pack::load(branch.offset + i) + fused(map.slope, shift, map.offset))
          .store(branch.offset + i);
      unless_entered(shift + map.shift + moved).store(branch.shift + i);
    }
    path[level] = {&branch, at};
    map = owed;
    node = branch.child[at];
  }
  Id& size = path[0].branch->size[path[0].position];
  const double zero = update_leaf(leaves_[node], size, map, rise);
  if ((size += 2) > kLeafPoints - 2) split(path);
  return zero;
}

// Splits the leaf at the end of the path, then each branch that this fills. Nothing is owed to a
// node on the path, so both halves start with no debt.
void DerivativeTree::split(const Visit* path) {
  Id size = path[0].branch->size[path[0].position], kept = size / 2 + 1, moved = size - size / 2;
  Id sibling = leaf_count_++;
  Leaf &full = leaves_[path[0].branch->child[path[0].position]], &leaf = leaves_[sibling];
  move_tail(full.f, leaf.f, kept - 1, kept, 0.0);
  move_tail(full.g, leaf.g, kept - 1, kept, kWall);
  double first_f = leaf.f[0], first_g = leaf.g[0];

  for (int level = 0;; ++level) {
    Visit parent;
    if (level < height_) {
      parent = path[level];
    } else {
      const Id old_root = std::exchange(root_, new_branch());
      parent = {&branches_[root_], 0};
      parent.branch->child[0] = old_root, parent.branch->g[0] = -kWall;
      ++height_, root_size_ = 1;
    }
    Branch& branch = *parent.branch;
    const int next = parent.position + 1;
    branch.size[parent.position] = kept;
    insert_at(branch.f, next, first_f), insert_at(branch.g, next, first_g);
    insert_at(branch.child, next, sibling), insert_at(branch.size, next, moved);
    for (auto* debt : {&branch.slope, &branch.offset, &branch.shift}) insert_at(*debt, next, 0.0);
    Id& children =
        level + 1 < height_ ? path[level + 1].branch->size[path[level + 1].position] : root_size_;
    if (++children < kFanout) return;

    kept = moved = kFanout / 2;
    Branch& other = branches_[sibling = new_branch()];
    for (auto field : {&Branch::f, &Branch::slope, &Branch::offset, &Branch::shift}) {
      move_tail(branch.*field, other.*field, kept, kept, 0.0);
    }
    move_tail(branch.g, other.g, kept, kept, kWall);
    move_tail(branch.child, other.child, kept, kept, 0);
    move_tail(branch.size, other.size, kept, kept, 0);
    first_f = other.f[0], first_g = other.g[0];
  }
}

}  // namespace bregman
