#include "bregman/additive/bins.hpp"

namespace bregman {
namespace {

// Each value's slot becomes the last edge at or below it, or 0. The searches advance together and
// without branches, so that none waits on its own loads.
void find_edges(Values edges, Values x, Place* places) {
  std::fill_n(places, x.size(), Place{});
  for (Index count = length(edges); count > 1; count -= count / 2) {
    const Index half = count / 2;
    for (Index i = 0; i < length(x); ++i) {
      places[i].slot += -Index(x[i] >= edges[places[i].slot + half]) & half;
    }
  }
}

}  // namespace

void Bins::locate(Values x, Place* places) const {
  find_edges(edges, x, places);
  for (Index i = 0; i < length(x); ++i) {
    auto& [slot, fraction] = places[i];
    if (edges.empty()) {
      slot = form == Form::kSteps ? 0 : kUnseen;
    } else if (form == Form::kSteps) {
      slot += x[i] >= edges[slot];
    } else if (form == Form::kLevels) {
      slot = x[i] == edges[slot] ? slot : kUnseen;
    } else if (slot + 1 < length(edges)) {
      fraction = std::max(0.0, (x[i] - edges[slot]) / (edges[slot + 1] - edges[slot]));
    }
    if (is_ordinary(x[i])) continue;
    // A missing cell equals no code, and its slot follows theirs.
    places[i] = {ordinary() + (std::ranges::find(special, x[i]) - special.begin())};
  }
}

}  // namespace bregman
