#include "bregman/base/parallel.hpp"

#include <future>
#include <system_error>

namespace bregman {

void run_on_threads(Index threads, const Watch& watch, const std::function<void(Index)>& work) {
  std::vector<std::future<void>> others;
  others.reserve(threads);
  try {
    for (Index t = 1; t < threads; ++t) others.push_back(std::async(std::launch::async, work, t));
  } catch (const std::system_error&) {
    // Workers draw from a shared queue, so those that did start will do all of the work.
  }
  work(0);
  const std::chrono::duration<double> pause(Interrupt::kPollSeconds);
  for (auto& other : others) {
    while (other.wait_for(pause) != std::future_status::ready) {
      if (watch.interrupt != nullptr) watch.interrupt->requested(seconds_now());
    }
    other.get();
  }
}

}  // namespace bregman
