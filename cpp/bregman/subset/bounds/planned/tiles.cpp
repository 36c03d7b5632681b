#include "bregman/subset/bounds/planned/tiles.hpp"

namespace bregman {
namespace {

constexpr Index kTilesInARun = 16;  // whose sums stay in single precision; see Tiles::roundings
constexpr Index kBitsInAWord = 64;
constexpr Index kItemsAtOnce = 3, kColumnsAtOnce = 4;  // their twelve sums fill the registers

// Asks for a few more columns of the next tile, so that the rows arrive while this one is in use.
void prefetch(const Tile* tile, Index count, IndexSpan& columns) {
  constexpr Index kCacheLine = 64 / sizeof(float);
  count = std::min(count, length(columns));
  for (const Index column : columns.first(count)) {
    for (Index i = 0; i < kRowsInTile; i += kCacheLine) {
      Eigen::internal::prefetch(tile[column][0].data() + i);
    }
  }
  columns = columns.subspan(count);
}

// A column, or an item, in every tile of a run.
// Two spare packs keep runs from competing for the same cache sets.
using Run = std::array<Lanes, kTilesInARun * kPacksInTile + 2>;

// out(i, t) += the sum over some packs of column i times item t.
template <Index Columns>
void add_item_products(const Run* columns, const Run* items, Index item_count, Index packs,
                       double* out, Index out_stride) {
  Lanes sums[Columns][kItemsAtOnce];
  for (Index i = 0; i < Columns; ++i) {
    for (Index t = 0; t < kItemsAtOnce; ++t) sums[i][t] = 0.0f;
  }
  for (Index p = 0; p < packs; ++p) {
    const Lanes first = items[0][p], second = items[1][p], third = items[2][p];
    for (Index i = 0; i < Columns; ++i) {
      const Lanes x = columns[i][p];
      sums[i][0] += x * first;
      sums[i][1] += x * second;
      sums[i][2] += x * third;
    }
  }
  float totals[Columns][kItemsAtOnce];
  for (Index i = 0; i < Columns; ++i) {
    for (Index t = 0; t < kItemsAtOnce; ++t) totals[i][t] = sums[i][t].sum();
  }
  for (Index t = 0; t < item_count; ++t) {
    for (Index i = 0; i < Columns; ++i) out[i + t * out_stride] += totals[i][t];
  }
}

// Adds the products of a run's columns to those of Tiles::products. An item is one column times the
// curvature in one pair of scores.
void add_run_products(std::span<const Run> columns, std::span<const Run> curvature, Index packs,
                      Matrix& out, const Watch& watch) {
  constexpr Index kItemsPerCheck = 64 * kItemsAtOnce;
  const Index size = length(columns), pairs = length(curvature), items = size * pairs;
  Run scaled[kItemsAtOnce];
  for (Index item = 0; item < items; item += kItemsAtOnce) {
    if (item % kItemsPerCheck == 0) watch.check();
    for (Index s = 0; s < kItemsAtOnce; ++s) {
      const Index own = std::min(item + s, items - 1);
      const Run &x = columns[own / pairs], &d = curvature[own % pairs];
      for (Index p = 0; p < packs; ++p) scaled[s][p] = x[p] * d[p];
    }
    const auto add_from = [&](Index& i, auto height) {
      for (; i + height <= size; i += height) {
        add_item_products<height>(&columns[i], scaled, std::min(kItemsAtOnce, items - item), packs,
                                  &out(i, item), size);
      }
    };
    Index i = item / pairs;
    add_from(i, std::integral_constant<Index, kColumnsAtOnce>());
    add_from(i, std::integral_constant<Index, 2>());
    add_from(i, std::integral_constant<Index, 1>());
  }
}

void place(const Tile& tile, Index position, Run& run) {
  for (Index p = 0; p < kPacksInTile; ++p) run[position * kPacksInTile + p] = tile[p];
}

}  // namespace

bool Tiles::suit(const SubsetProblem& problem) {
  constexpr double kSpareBytes = 400 << 20;  // for a copy of a design that is itself compact
  constexpr double kRange = 1e9;      // of columns' sizes, within which no product leaves a float's
  constexpr Index kMostClasses = 64;  // beyond which the Hessians of any model are too dear
  const LinearProblem& linear = problem.linear;
  const Indices columns = linear.design.varying_columns();
  const double entries = double(linear.design.rows()) * double(linear.design.features() + 1);
  const bool is_dense = !linear.design.compressed() && linear.design.cost(columns) >= entries;
  const auto is_in_range = [&](Index column) {
    const double size = linear.design.magnitude(column) / std::sqrt(linear.sample.total);
    return size < kRange && size > 1 / kRange;
  };
  const LossChoice::Family family = problem.loss_choice.family;
  const bool has_tile_loss = family == LossChoice::kClasses || family == LossChoice::kPoisson;
  return has_tile_loss && linear.sample.classes() <= kMostClasses &&
         (is_dense || sizeof(float) * entries <= kSpareBytes) &&
         std::ranges::all_of(columns, is_in_range);
}

Tiles::Tiles(const SubsetProblem& problem)
    : linear_(problem.linear),
      width_(linear_.design.features() + 1),
      padded_width_((width_ + kLanes - 1) / kLanes * kLanes),
      words_((width_ + kBitsInAWord - 1) / kBitsInAWord),
      count_(linear_.loss.free_width()),
      rows_(linear_),
      tiles_(rows_.tiles()),
      loss_(TileLoss::make(linear_.sample, problem.loss_choice, rows_)) {
  copy_rows();
  find_constants();
  const Reserves reserves = loss_->reserves();
  linear_.design.correlate(first_indices(width_), reserves.mass, reserve_means_, linear_.watch);
  reserve_totals_ = reserves.mass.colwise().sum().transpose();
  reserve_means_ *= reserve_totals_.cwiseInverse().asDiagonal();
  reserve_cost_ = reserves.cost;
}

// A column at a time is put in order in a buffer, which is small enough to be written at random.
void Tiles::copy_rows() {
  values_.reserve(tiles_ * width_);
  std::vector<float> ordered(tiles_ * kRowsInTile, 0.0f);
  Matrix scratch;
  for (Index j = 0; j < width_; ++j) {
    linear_.watch.check();
    const double* column = linear_.design.read_rows({&j, 1}, 0, linear_.design.rows(), scratch)[0];
    for (Index i = 0; i < length(rows_.places); ++i) ordered[rows_.places[i]] = float(column[i]);
    for (Index t = 0; t < tiles_; ++t) {
      std::copy_n(&ordered[t * kRowsInTile], kRowsInTile, values_[t * width_ + j].front().data());
    }
  }
}

void Tiles::find_constants() {
  constexpr double kLeastShare = 0.3;  // of constant columns, to make up for looking them up
  varying_.assign(tiles_ * words_, 0);
  constants_.assign(tiles_ * padded_width_, 0.0f);
  Index constant = 0;
  for (Index t = 0; t < tiles_; ++t) {
    if (t % kTilesInARun == 0) linear_.watch.check();
    for (Index j = 0; j < width_; ++j) {
      const float* x = columns_of(t)[j].front().data();
      if (std::equal(x + 1, x + kRowsInTile, x)) {
        constants_[t * padded_width_ + j] = x[0];
        ++constant;
      } else {
        varying_[t * words_ + j / kBitsInAWord] |= std::uint64_t{1} << j % kBitsInAWord;
      }
    }
  }
  if (double(constant) >= kLeastShare * double(tiles_ * width_)) return;
  varying_ = {};
  constants_ = {};
}

void Tiles::spread(Probe& probe) const {
  probe.spread_weights.assign(count_ * padded_width_, 0.0f);
  probe.mask.assign(words_, 0);
  for (Index j = 0; j < length(probe.columns); ++j) {
    const Index column = probe.columns[j];
    probe.mask[column / kBitsInAWord] |= std::uint64_t{1} << column % kBitsInAWord;
    for (Index c = 0; c < count_; ++c) {
      const auto rounded = float(probe.weights[j * count_ + c]);
      probe.spread_weights[c * padded_width_ + column] = rounded;
      probe.weights[j * count_ + c] = rounded;
    }
  }
}

// The probe's columns that are not known to be constant in a tile.
IndexSpan Tiles::varying(Index tile, const Probe& probe, Indices& scratch) const {
  if (varying_.empty()) return probe.columns;
  Index* next = scratch.data();
  for (Index word = 0; word < words_; ++word) {
    for (auto bits = varying_[tile * words_ + word] & probe.mask[word]; bits; bits &= bits - 1) {
      *next++ = word * kBitsInAWord + std::countr_zero(bits);
    }
  }
  return {scratch.data(), next};
}

const float* Tiles::constants_of(Index tile) const {
  return constants_.empty() ? nullptr : &constants_[tile * padded_width_];
}

// From some columns of a tile, and its constants unless they are null.
void Tiles::score(const Tile* x, const float* constants, IndexSpan columns, const Probe& probe,
                  Tile* scores) const {
  for (Index c = 0; c < count_; ++c) {
    const float* weights = &probe.spread_weights[c * padded_width_];
    Lanes sums[kPacksInTile];
    for (Lanes& sum : sums) sum = 0.0f;
    for (const Index column : columns) {
      for (Index p = 0; p < kPacksInTile; ++p) sums[p] += weights[column] * x[column][p];
    }
    if (constants != nullptr) {
      Lanes terms = 0.0f;
      for (Index j = 0; j < padded_width_; j += kLanes) {
        terms += Lanes::load(weights + j) * Lanes::load(constants + j);
      }
      const Lanes level = terms.sum();
      for (Lanes& sum : sums) sum += level;
    }
    for (Index p = 0; p < kPacksInTile; ++p) scores[c][p] = sums[p];
  }
}

void Tiles::correlate(Index tile, IndexSpan columns, const Tile* gradient, Probe& probe) const {
  const Tile* x = columns_of(tile);
  const Index width = padded_width_;
  for (Index c = 0; c < count_; ++c) {
    Lanes own[kPacksInTile];
    for (Index p = 0; p < kPacksInTile; ++p) own[p] = gradient[c][p];
    Lanes* totals = &probe.partial_gradient[c * width];
    for (const Index column : columns) {
      Lanes even = own[0] * x[column][0], odd = own[1] * x[column][1];
      for (Index p = 2; p < kPacksInTile; p += 2) {
        even += own[p] * x[column][p];
        odd += own[p + 1] * x[column][p + 1];
      }
      totals[column] += even + odd;
    }
    if (constants_.empty()) continue;
    for (Index p = 0; p < kPacksInTile / 2; ++p) own[p] += own[p + kPacksInTile / 2];
    const Lanes sum = (own[0] + own[1] + (own[2] + own[3])).sum();
    const float* constants = constants_of(tile);
    float* of_constants = &probe.constant_gradient[c * width];
    for (Index j = 0; j < width; j += kLanes) {
      (Lanes::load(of_constants + j) + sum * Lanes::load(constants + j)).store(of_constants + j);
    }
  }
}

void Tiles::flush(Probe& probe) const {
  const double unit = loss_->unit();
  for (Index j = 0; j < length(probe.columns); ++j) {
    for (Index c = 0; c < count_; ++c) {
      const Index at = c * padded_width_ + probe.columns[j];
      const double of_varying = probe.partial_gradient[at].sum();
      probe.gradient[j * count_ + c] += unit * (of_varying + probe.constant_gradient[at]);
      probe.partial_gradient[at] = 0.0f;
      probe.constant_gradient[at] = 0.0f;
    }
  }
  probe.value += unit * probe.partial_sums.value.sum();
  probe.value_size += unit * probe.partial_sums.magnitude.sum();
  probe.dual_size += loss_->squares_unit() * probe.partial_sums.squares.sum();
  probe.partial_sums = {};
}

// A probe with only the columns and the mask, for those that any of these has.
Probe Tiles::union_of(std::span<Probe* const> probes) const {
  Probe all;
  all.mask.assign(words_, 0);
  for (const Probe* probe : probes) {
    for (Index word = 0; word < words_; ++word) all.mask[word] |= probe->mask[word];
  }
  for (Index j = 0; j < width_; ++j) {
    if (all.mask[j / kBitsInAWord] >> j % kBitsInAWord & 1) all.columns.push_back(j);
  }
  return all;
}

void Tiles::evaluate(std::span<Probe* const> probes) const {
  // Each row also has errors that do not shrink with its loss: a few roundings of a sum near 1 in
  // the value, and the exponential's floor in the gradient.
  constexpr double kValueFloor = 0.25, kSquaresFloor = 1e-6;
  const double rows = loss_->rows();
  for (Probe* probe : probes) {
    spread(*probe);
    probe->value = 0;
    probe->value_size = kValueFloor * rows * loss_->unit();
    probe->dual_size = kSquaresFloor * rows * loss_->squares_unit();
    probe->gradient.setZero(probe->weights.size());
    probe->partial_gradient.assign(count_ * padded_width_, 0.0f);
    probe->constant_gradient.assign(count_ * padded_width_, 0.0f);
    probe->partial_sums = {};
  }
  std::vector<Tile> scores(count_ + 1);
  const Probe all = union_of(probes);
  constexpr double kCacheBytes = 1 << 20;
  const bool is_cached = double(tiles_ * length(all.columns) * sizeof(Tile)) < kCacheBytes;
  Indices in_this(width_), in_next(width_);
  for (Index first = 0; first < tiles_; first += kTilesInARun) {
    for (Index tile = first; tile < std::min(tiles_, first + kTilesInARun); ++tile) {
      const Index next = std::min(tile + 1, tiles_ - 1);
      IndexSpan unfetched = is_cached ? IndexSpan() : varying(next, all, in_next);
      const Index fetches = length(unfetched) / length(probes) + 1;
      for (Probe* probe : probes) {
        prefetch(columns_of(next), fetches, unfetched);
        const IndexSpan columns = varying(tile, *probe, in_this);
        score(columns_of(tile), constants_of(tile), columns, *probe, scores.data());
        loss_->evaluate(tile, scores.data(), probe->partial_sums);
        correlate(tile, columns, scores.data(), *probe);
      }
    }
    for (Probe* probe : probes) flush(*probe);
    linear_.watch.check();
  }
  for (Probe* probe : probes) probe->dual_size = std::sqrt(probe->dual_size);
}

void Tiles::gather(const Packs& packs, IndexSpan columns, Tile* x) const {
  for (Index p = 0; p < kPacksInTile; ++p) {
    const Tile* from = columns_of(packs[p] / kPacksInTile);
    const Index within = packs[p] % kPacksInTile;
    for (const Index column : columns) x[column][p] = from[column][within];
  }
}

// The packs that are used are spread evenly over the table, and gathered into whole tiles.
void Tiles::products(IndexSpan columns, std::span<Probe* const> probes, Index thinning,
                     Matrix& out) const {
  const Index pairs = linear_.loss.pairs(), size = length(columns);
  const Index used = (tiles_ + thinning - 1) / thinning;
  out.setZero(size, size * pairs);
  for (Probe* probe : probes) spread(*probe);
  Indices needed = union_of(probes).columns;
  for (const Index column : columns) {
    if (std::ranges::count(needed, column) == 0) needed.push_back(column);
  }
  Buffer<Tile> tile_memory;
  Buffer<Run> run_memory;
  Tile* const x = tile_memory.reserve(width_ + count_ + 1 + pairs);
  Tile *const scores = x + width_, *const curvature = scores + count_ + 1;
  const std::span<Run> column_runs(run_memory.reserve(size + pairs), size);
  const std::span<Run> curvature_runs(column_runs.data() + size, pairs);
  for (Index first = 0; first < used; first += kTilesInARun) {
    const Index run = std::min(kTilesInARun, used - first);
    for (Index t = 0; t < run; ++t) {
      Packs packs;
      for (Index p = 0; p < kPacksInTile; ++p)
        packs[p] = ((first + t) * kPacksInTile + p) * tiles_ / used;
      gather(packs, needed, x);
      std::fill_n(curvature->data(), pairs * kPacksInTile, Lanes(0.0f));
      for (const Probe* probe : probes) {
        score(x, nullptr, probe->columns, *probe, scores);
        loss_->add_curvature(packs, scores, curvature);
      }
      for (Index j = 0; j < size; ++j) place(x[columns[j]], t, column_runs[j]);
      for (Index pair = 0; pair < pairs; ++pair) place(curvature[pair], t, curvature_runs[pair]);
    }
    add_run_products(column_runs, curvature_runs, run * kPacksInTile, out, linear_.watch);
  }
  out *= loss_->unit() * double(tiles_) / double(used * length(probes));
}

}  // namespace bregman
