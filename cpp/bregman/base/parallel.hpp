#pragma once

#include <functional>

#include "bregman/base/interrupt.hpp"

namespace bregman {

// Runs work(0), ..., work(threads - 1) at once and joins them, then rethrows the first exception.
// The calling thread takes work(0), and keeps listening for an interrupt until the others finish.
// No thread outlives the call, which keeps fork safe.
void run_on_threads(Index threads, const Watch& watch, const std::function<void(Index)>& work);

}  // namespace bregman
