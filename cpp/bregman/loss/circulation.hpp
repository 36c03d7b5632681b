#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// Given non-negative flows between nodes, returns the share in [0, 1] to keep of each so that every
// node sends what it receives. Flows that nearly balance are nearly all kept.
Matrix shares_that_balance(const Matrix& flow);

}  // namespace bregman
