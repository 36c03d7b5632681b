#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// The softmax of each row of a row-major matrix, kept strictly between 0 and 1. A single column is
// taken as log-odds, and gives two.
void softmax_rows(const double* log_weights, Index rows, Index width, double* out);

}  // namespace bregman
