#pragma once

#include "bregman/numerics/sort.hpp"

namespace bregman {

// The least key at which the weight so far reaches each share of the total. Shares must rise.
template <class WeightOf>
std::vector<double> weighted_quantiles(std::span<const Keyed> sorted, WeightOf weight_of,
                                       Values shares) {
  double total = 0, seen = 0;
  for (const Keyed& entry : sorted) total += weight_of(entry.item);
  std::vector<double> quantiles;
  for (const Keyed& entry : sorted) {
    // The allowance makes an exact tie fall the same way however the weights were added up.
    seen += weight_of(entry.item);
    while (quantiles.size() < shares.size() && seen >= (shares[quantiles.size()] - 1e-9) * total) {
      quantiles.push_back(entry.key);
    }
  }
  quantiles.resize(shares.size(), sorted.back().key);
  return quantiles;
}

}  // namespace bregman
