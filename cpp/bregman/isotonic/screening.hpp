#pragma once

#include <optional>

#include "bregman/isotonic/chain.hpp"

namespace bregman {

// Solves a long chain exactly, while most of its points stay out of the dynamic programme.
//
// A step's multiplier is the sum of the weighted residuals before it. Where that is positive the
// step is at its most, and where negative at its least. On noisy data it keeps its sign over long
// runs, and a coarse fit shows where. Such steps are held, which leaves a short chain of rigid
// groups. Its solution is the answer if every held step's multiplier has the sign that was
// assumed. Otherwise the doubtful steps are freed and it is solved again.
class ScreenedChain {
 public:
  // `fit` may be chain.y. For a chain much like the last, that one's multipliers are the guess.
  void solve(const Chain& chain, bool is_like_last, double* fit, Tightness* tight,
             const Watch& watch);

 private:
  // A short chain, with its solution.
  struct Groups {
    Buffer<double> y, weight, rise, fit;
    Buffer<Index> end;  // of each group among the points
    Buffer<Tightness> tight;
    Index count = 0;
    ValueRange range;

    void reserve(Index most);
    void solve(DerivativeTree& tree, const Watch& watch);
    double rounding() const;  // of a multiplier
    std::optional<double> first_multiplier(double rounding) const;
  };

  void gather_blocks(const Chain& chain, Index size);
  void guess_by_blocks(const Chain& chain, const Watch& watch);
  bool gather_groups(const Chain& chain);
  void make_room(const Chain& chain);
  bool verify(const Chain& chain, double multiplier, double rounding);
  void hold_clear_steps(double multiplier);
  bool solve_by_groups(const Chain& chain, Tightness* tight, const Watch& watch);

  DerivativeTree tree_;
  Groups groups_;
  Buffer<Tightness> held_;  // the guess for each step; the last is always free
  Index solved_count_ = 0;  // the length of the chain whose answer that guess came from
  Buffer<Index> doubtful_;
  Buffer<double> values_;  // the held rises before each point, and then its fit
  double noise_ = 0;       // the root mean square of the weighted residuals
};

}  // namespace bregman
