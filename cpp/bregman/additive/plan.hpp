#pragma once

#include <optional>

#include "bregman/additive/bins.hpp"

namespace bregman {

// What the caller says of one variable.
struct VariablePlan {
  Form form;
  Values special;
  std::optional<Values> edges;  // if they are given
  Index direction;
  bool excluded;
};

struct AdditivePlan {
  std::vector<VariablePlan> variables;
  bool stepped;  // whether bins are few and large, as on a scorecard
  bool choose_directions;
  bool coarse;  // whether curves should have few columns
};

}  // namespace bregman
