#include "bregman/subset/tree.hpp"

#include <algorithm>

#include "bregman/base/parallel.hpp"

namespace bregman {
namespace {

constexpr double kBoundAccuracy = 2e-3;  // relative; a gap is not reported more finely

}  // namespace

Tree::Tree(const Proof& proof, double known_bound, Report report)
    : proof_(proof), report_(std::move(report)), in_hand_(proof.settings.threads, kInfinity) {
  constexpr double kOpenNodeBytes = 64 << 20;
  Node& root = open_.emplace_back(Node::root(proof.problem, proof.incumbents));
  root.bound = known_bound;
  const Index numbers = root.weights.size() + length(root.free);
  capacity_ = static_cast<Index>(kOpenNodeBytes / double(sizeof(Node) + sizeof(double) * numbers));
}

double Tree::bound() const {
  double least = std::min(closed_bound_, std::ranges::min(in_hand_));
  for (const Node& node : open_) least = std::min(least, node.bound);
  return least;
}

bool Tree::is_bounds_turn() const {
  constexpr double kBoundShare = 0.1;   // of the work beyond a quick search's
  constexpr double kQuickSearch = 2e9;  // multiplications, too few to need work on the bound
  constexpr Index kFewNodes = 100'000;  // but under a lower limit, any search may stop early
  const double head_start = proof_.settings.max_nodes < kFewNodes ? 0 : kQuickSearch;
  return length(open_) < capacity_ && bound_work_ < kBoundShare * (depth_work_ - head_start);
}

Node Tree::take_least() {
  constexpr double kScanCost = 40;  // multiplications for each open node
  std::swap(*std::ranges::min_element(open_, {}, &Node::bound), open_.front());
  bound_work_ += kScanCost * double(open_.size());
  Node node = std::move(open_.front());
  open_.pop_front();
  node.accuracy = kBoundAccuracy;
  return node;
}

Node Tree::take_deepest() {
  Node node = std::move(open_.back());
  open_.pop_back();
  node.accuracy = nodes_ == 0 ? kBoundAccuracy : 0;
  return node;
}

void Tree::merge(Outcome& outcome, bool for_bound) {
  constexpr double kReportGrowth = 1.03;  // so the trace grows with the logarithm of the work
  (for_bound ? bound_work_ : depth_work_) += outcome.work;
  closed_bound_ = std::min(closed_bound_, outcome.closed_bound);
  for (Node& child : outcome.children) {
    // A child with one place left is closed in a single step, so it need not wait.
    if (for_bound && child.places(proof_.problem) > 1) {
      // These are as large as several columns.
      child.expansion.reset();
      child.hessian.reset();
      open_.push_front(std::move(child));
    } else {
      open_.push_back(std::move(child));
    }
  }
  if (depth_work_ + bound_work_ < next_report_) return;
  report_(bound());
  next_report_ = kReportGrowth * (depth_work_ + bound_work_);
}

void Tree::work(Index thread, Brancher& brancher) {
  const std::chrono::duration<double> pause(Interrupt::kPollSeconds);
  const Watch& watch = proof_.problem.linear.watch;
  std::unique_lock lock(mutex_);
  while (!abandoned_ && nodes_ < proof_.settings.max_nodes && (busy_ > 0 || !open_.empty())) {
    if (open_.empty()) {
      changed_.wait_for(lock, pause);
      lock.unlock();
      watch.check();
      lock.lock();
      continue;
    }
    const bool for_bound = is_bounds_turn();
    Node node = for_bound ? take_least() : take_deepest();
    in_hand_[thread] = node.bound;
    ++busy_;
    ++nodes_;
    lock.unlock();

    watch.check();
    Outcome& outcome = brancher.process(proof_, std::move(node));

    lock.lock();
    --busy_;
    in_hand_[thread] = kInfinity;
    merge(outcome, for_bound);
    if (proof_.settings.threads > 1) changed_.notify_all();
  }
}

bool Tree::search(Brancher& own_brancher) {
  run_on_threads(proof_.settings.threads, proof_.problem.linear.watch, [&](Index thread) {
    try {
      work(thread, thread == 0 ? own_brancher : *std::make_unique<Brancher>());
    } catch (...) {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
      changed_.notify_all();
      throw;
    }
  });
  const double cutoff = proof_.incumbents.cutoff();
  return std::ranges::all_of(open_, [&](const Node& node) { return node.bound >= cutoff; });
}

}  // namespace bregman
