#include "bregman/subset/bounds/least_squares/triples.hpp"

namespace bregman {
namespace {

constexpr Index kNoTop = -1;
constexpr float kOutOfPlay = 1e18f;  // a pivot that passes any test, and whose square is finite

// Zero in the lanes before `first`, and out of play in the others.
Lanes out_of_play_from(Index first) {
  static constexpr auto kSteps = [] {
    std::array<float, 2 * kLanes> steps{};
    std::fill_n(steps.begin() + kLanes, kLanes, kOutOfPlay);
    return steps;
  }();
  return Lanes::load(&kSteps[kLanes - std::min(first, kLanes)]);
}

float* floats(const Buffer<Lanes>& packs) { return packs.data()->data(); }

}  // namespace

void TripleScan::prepare() {
  // Three eliminations, of entries that were each rounded, cannot make up for this.
  constexpr double kDiagonalShare = 1 - 32 * kSingleRounding;
  constexpr double kLeastPivot = 1e-12;  // products of smaller ones would underflow
  packs_ = (size_ + kLanes - 1) / kLanes;
  std::fill_n(reduced_.reserve(packs_ * size_), packs_ * size_, Lanes(0.0f));
  for (Buffer<Lanes>* vector : {&diagonal_, &shares_, &pivots_}) {
    std::fill_n(vector->reserve(packs_), packs_, Lanes(0.0f));
  }
  for (Index j = 0; j < size_; ++j) {
    const double scaled = pull[j] / need_;
    const double* column = &gram[j * stride];
    Lanes* rows = &reduced_[j / kLanes * size_];
    for (Index i = j + 1; i < size_; ++i)
      rows[i].data()[j % kLanes] = float(column[i] - scaled * pull[i]);
    floats(diagonal_)[j] = float(kDiagonalShare * (column[j] - scaled * pull[j]) - kLeastPivot);
  }
}

// Whether every pair of the columns before `end` is proved to gain too little, along with `top`.
bool TripleScan::pairs_are_clear(Index top, Index end) {
  const Index packs = (end + kLanes - 1) / kLanes;
  if (top != kNoTop && !(floats(diagonal_)[top] > 0)) return false;
  const float scale = top == kNoTop ? 0 : 1 / std::sqrt(floats(diagonal_)[top]);
  Lanes least = kOutOfPlay;
  for (Index p = 0; p < packs; ++p) {
    shares_[p] = reduced_[p * size_ + std::max<Index>(top, 0)] * scale;
    pivots_[p] = diagonal_[p] - square(shares_[p]);
    least = min(least, pivots_[p] + out_of_play_from(end - p * kLanes));
  }
  if (!(least.least() > 0)) return false;

  const float *share = floats(shares_), *pivot = floats(pivots_);
  Lanes worst[2] = {-1.0f, -1.0f};  // two, so that neither waits
  for (Index p = 0; p < packs; ++p) {
    const Lanes* rows = &reduced_[p * size_];
    const Lanes own_shares = shares_[p], own_pivots = pivots_[p];
    const auto excess = [&](Index i, Lanes pivots) {
      return square(rows[i] - share[i] * own_shares) - pivot[i] * pivots;
    };
    Index i = p * kLanes + 1;
    for (; i < std::min(end, (p + 1) * kLanes); ++i) {
      worst[0] = max(worst[0], excess(i, own_pivots + out_of_play_from(i - p * kLanes)));
    }
    for (; i + 1 < end; i += 2) {
      worst[0] = max(worst[0], excess(i, own_pivots));
      worst[1] = max(worst[1], excess(i + 1, own_pivots));
    }
    if (i < end) worst[0] = max(worst[0], excess(i, own_pivots));
  }
  return max(worst[0], worst[1]).greatest() < 0;
}

void TripleScan::recheck_pairs(Index top, Index end, const Found& found) {
  const bool has_top = top != kNoTop, top_is_regular = !has_top || entry(top, top) > 0;
  const double scale = has_top && top_is_regular ? 1 / std::sqrt(entry(top, top)) : 0;
  const double top_pull = has_top ? pull[top] * scale : 0;
  for (Vector* vector : {&exact_shares_, &exact_pull_, &exact_pivots_}) vector->resize(end);
  for (Index j = 0; j < end; ++j) {
    exact_shares_[j] = has_top ? entry(top, j) * scale : 0;
    exact_pull_[j] = pull[j] - top_pull * exact_shares_[j];
    exact_pivots_[j] = entry(j, j) - exact_shares_[j] * exact_shares_[j];
  }
  for (Index j = 0; j < end; ++j) {
    const bool is_regular = top_is_regular && exact_pivots_[j] > 0;
    const double inverse = 1 / exact_pivots_[j];
    const double gain = top_pull * top_pull + exact_pull_[j] * exact_pull_[j] * inverse;
    for (Index i = j + 1; i < end; ++i) {
      const double cross = entry(i, j) - exact_shares_[i] * exact_shares_[j];
      const double pivot = exact_pivots_[i] - cross * cross * inverse;
      const double rest = exact_pull_[i] - cross * inverse * exact_pull_[j];
      if (is_regular && pivot > 0 && rest * rest < (need_ - gain) * pivot) continue;
      const Index set[] = {j, i, top};
      need_ = found(IndexSpan(set, has_top ? 3 : 2));
    }
  }
}

void TripleScan::run(Index size_of_sets, double need, const Found& found, const Watch& watch) {
  // Single precision has no range for a smaller need, which any column would meet anyway.
  constexpr double kLeastNeed = 1e-8;
  constexpr Index kWorthWatching = 200;  // columns, whose pairs outweigh reading the clock
  need_ = need;
  size_ = length(pull);
  const bool can_screen =
      std::ranges::all_of(pull, [&](double c) { return need > kLeastNeed * c * c; });
  if (can_screen) prepare();
  const auto try_pairs = [&](Index top, Index end) {
    if (!can_screen || !pairs_are_clear(top, end)) recheck_pairs(top, end, found);
  };
  if (size_of_sets == 2) return try_pairs(kNoTop, size_);
  for (Index top = size_ - 1; top >= 2; --top) {
    if (top > kWorthWatching) watch.check();
    try_pairs(top, top);
  }
}

}  // namespace bregman
