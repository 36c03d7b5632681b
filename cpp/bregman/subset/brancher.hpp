#pragma once

#include "bregman/subset/bounds/least_squares/leaps.hpp"
#include "bregman/subset/bounds/perspective/perspective.hpp"
#include "bregman/subset/bounds/planned/planned.hpp"

namespace bregman {

// One thread's sources of bounds, and the choice among them.
class Brancher {
 public:
  Brancher() = default;
  Brancher(const Brancher&) = delete;

  // The outcome stays valid until the next call.
  Outcome& process(const Proof& proof, Node node);

  Perspective& perspective() { return perspective_; }

 private:
  // Those worth trying on a node, the best first. The last takes any node.
  void list_sources(const Proof& proof, const Node& node);

  Enumeration enumeration_;
  Perspective perspective_{enumeration_};
  Planned planned_;
  Leaps leaps_{enumeration_};
  std::vector<BoundSource*> sources_;
  Outcome outcome_;
};

}  // namespace bregman
