// The losses in single precision, on tiles of rows that stay in the fastest cache.
#pragma once

#include "bregman/subset/bounds/planned/tile_rows.hpp"

namespace bregman {

// The size of each row's rounding errors is bounded through these sums, which are in units of
// TileLoss::unit().
struct TileSums {
  Lanes value = 0.0f;
  Lanes magnitude = 0.0f;  // of the terms of the value, before any cancel
  Lanes squares = 0.0f;    // of the terms of the gradient, over the rows' weights
};

// Dual points on rows that no other uses, with which the sum of any other can be brought to zero.
// One unit of `mass` column c lowers score c's sum, and raises the others' in any shares. With one
// score, column 1 lowers its sum and column 0 raises it.
struct Reserves {
  Matrix mass;  // the sample's rows by classes
  double cost;  // the most that a unit of it takes off the dual constant
};

// It sees the free scores alone: where there are several classes, the last one's score is zero.
class TileLoss {
 public:
  static std::unique_ptr<TileLoss> make(const Sample& sample, const LossChoice& choice,
                                        const TileRows& rows);
  virtual ~TileLoss() = default;

  // Replaces a tile's scores by the gradient. There is room after them for one more, as scratch.
  virtual void evaluate(Index tile, Tile* scores, TileSums& sums) const = 0;
  // Adds the second derivatives to `pairs`, by Loss::pair_index. It may overwrite the scores.
  virtual void add_curvature(const Packs& packs, Tile* scores, Tile* pairs) const = 0;
  virtual Reserves reserves() const = 0;

  // What a weight of 1 here stands for, in the value and in the squares.
  double unit() const { return unit_; }
  double rows() const { return rows_in_units_; }  // the sum of those weights
  double squares_unit() const { return squares_unit_; }

 protected:
  TileLoss(const Sample& sample, const TileRows& rows);
  Index label(Index tile, Index pack) const { return rows_.labels[tile * kPacksInTile + pack]; }
  Lanes weight(Index pack) const { return weights_[pack / kPacksInTile][pack % kPacksInTile]; }

  const Sample& sample_;
  const TileRows& rows_;
  double unit_, squares_unit_, rows_in_units_;
  std::vector<Tile> weights_;
};

}  // namespace bregman
