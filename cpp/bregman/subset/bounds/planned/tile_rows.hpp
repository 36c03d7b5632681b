#pragma once

#include "bregman/linear/problem.hpp"
#include "bregman/numerics/pack.hpp"
#include "bregman/numerics/rounding.hpp"

namespace bregman {

inline constexpr Index kPacksInTile = 8;  // enough sums at once that none waits for another
inline constexpr Index kRowsInTile = kPacksInTile * kLanes;
using Tile = std::array<Lanes, kPacksInTile>;
using Packs = std::array<Index, kPacksInTile>;  // the places of a tile's packs, among all of them

// Where the sample's rows go in tiles. Each pack has one label, and within a class, rows that agree
// on the columns with a common value are put together. Spare lanes have no row and no weight.
struct TileRows {
  explicit TileRows(const LinearProblem& linear);

  Index tiles() const { return length(labels) / kPacksInTile; }
  std::vector<Tile> arrange(const Vector& by_row) const;

  Indices places;  // the lane of each row, counted through all the tiles
  Indices labels;  // of each pack
};

}  // namespace bregman
