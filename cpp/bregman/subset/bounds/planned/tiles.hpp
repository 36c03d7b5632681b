#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/subset/bounds/planned/tile_loss.hpp"
#include "bregman/subset/problem.hpp"

namespace bregman {

// Weights on some columns, and the loss there. Vectors are in free coordinates.
struct Probe {
  Indices columns;
  Vector weights;  // evaluating rounds them to single precision

  double value = 0;
  Vector gradient;
  // The gradient is that of exact arithmetic at the rounded scores, which is a dual point but for
  // its sum. These are the sizes that the errors in the value and the gradient are in proportion
  // to.
  double value_size = 0, dual_size = 0;

  // The workspace of Tiles. It has an entry for each score and each column of the design.
  std::vector<float> spread_weights, constant_gradient;
  std::vector<Lanes> partial_gradient;
  std::vector<std::uint64_t> mask;
  TileSums partial_sums;
};

// A copy of the design in single precision, cut into tiles of rows. A tile is read from memory once
// for many probes, and scores, loss and gradient are all taken while it is in the cache.
//
// Rows are sorted so that indicators and ramps are constant in most tiles. There a column costs one
// multiplication in place of one for each row.
class Tiles {
 public:
  // The roundings that one row's term of a value or a gradient goes through, sums included: up to
  // 16 in the loss, and one for each class; 4 in reading and multiplying; 8 in a tile; 16 in a run
  // of tiles; and 4 across the lanes.
  static double roundings(Index classes) { return 48 + double(classes); }

  static bool suit(const SubsetProblem& problem);
  explicit Tiles(const SubsetProblem& problem);

  double bytes() const { return double(tiles_ * width_) * sizeof(Tile); }

  void evaluate(std::span<Probe* const> probes) const;

  // As Curvature::products, for the mean of the loss's curvature at some probes. It is
  // estimated from about one pack in `thinning`.
  void products(IndexSpan columns, std::span<Probe* const> probes, Index thinning,
                Matrix& out) const;

  // For each column of Reserves::mass: its sum, and each design column's mean under it.
  const Vector& reserve_totals() const { return reserve_totals_; }
  const Matrix& reserve_means() const { return reserve_means_; }
  double reserve_cost() const { return reserve_cost_; }

 private:
  const Tile* columns_of(Index tile) const { return &values_[tile * width_]; }
  void copy_rows();
  void find_constants();
  void spread(Probe& probe) const;
  IndexSpan varying(Index tile, const Probe& probe, Indices& scratch) const;
  const float* constants_of(Index tile) const;
  void score(const Tile* x, const float* constants, IndexSpan columns, const Probe& probe,
             Tile* scores) const;
  void gather(const Packs& packs, IndexSpan columns, Tile* x) const;
  void correlate(Index tile, IndexSpan columns, const Tile* gradient, Probe& probe) const;
  Probe union_of(std::span<Probe* const> probes) const;
  void flush(Probe& probe) const;

  const LinearProblem& linear_;
  Index width_, padded_width_, words_, count_;
  TileRows rows_;
  Index tiles_;
  Buffer<Tile> values_;
  // For each tile, unless too few columns are constant: a bit for each column that varies, and the
  // value of each that does not.
  std::vector<std::uint64_t> varying_;
  std::vector<float> constants_;
  std::unique_ptr<TileLoss> loss_;
  Vector reserve_totals_;
  Matrix reserve_means_;
  double reserve_cost_;
};

}  // namespace bregman
