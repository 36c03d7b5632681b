#include "bregman/subset/tree.hpp"

#include <algorithm>

#include "bregman/base/parallel.hpp"

namespace bregman {
namespace {

constexpr double kOpenNodeBytes = 64 << 20;
constexpr double kBoundShare = 0.15;  // of the work beyond kQuickSearch
constexpr double kQuickSearch = 2e9;  // multiplications; a search this short needs no bound work
constexpr Index kFewNodes =
    100'000;  // but under a lower limit than this, any search may stop early
constexpr double kBoundAccuracy = 2e-3;

}  // namespace

Node root_node(const SubsetProblem& problem, const Incumbents& incumbents) {
  Node root;
  root.free = problem.candidates;
  root.weights.setZero(problem.linear.design.features() + 1, problem.linear.loss.width());
  const Subset& best = incumbents.list().front();
  root.weights(best.columns, Eigen::all) = best.weights;
  return root;
}

Tree::Tree(const SubsetProblem& problem, const SubsetSettings& settings, Incumbents& incumbents,
           double known_bound, Report report)
    : problem_(problem),
      settings_(settings),
      incumbents_(incumbents),
      report_(std::move(report)),
      in_hand_(settings.threads, kInfinity) {
  Node& root = open_.emplace_back(root_node(problem, incumbents));
  root.bound = known_bound;
  const double node_bytes = sizeof(Node) + 8.0 * (root.weights.size() + root.free.size());
  capacity_ = static_cast<Index>(kOpenNodeBytes / node_bytes);
}

double Tree::bound() const {
  double least = std::min(closed_bound_, std::ranges::min(in_hand_));
  for (const Node& node : open_) least = std::min(least, node.bound);
  return least;
}

void Tree::work(Index thread, Brancher& brancher) {
  const std::chrono::duration<double> pause(Interrupt::kPollSeconds);
  const double head_start = settings_.max_nodes < kFewNodes ? 0 : kQuickSearch;
  std::unique_lock lock(mutex_);
  while (!abandoned_ && nodes_ < settings_.max_nodes && (busy_ > 0 || !open_.empty())) {
    if (open_.empty()) {
      changed_.wait_for(lock, pause);
      lock.unlock();
      problem_.linear.watch.check();
      lock.lock();
      continue;
    }
    const bool for_bound =
        length(open_) < capacity_ && bound_work_ < kBoundShare * (depth_work_ - head_start);
    if (for_bound) {
      const auto least = std::ranges::min_element(open_, {}, &Node::bound);
      std::swap(*least, open_.front());
      bound_work_ += 40.0 * length(open_);  // the scan
    }
    Node node = std::move(for_bound ? open_.front() : open_.back());
    for_bound ? open_.pop_front() : open_.pop_back();
    const double accuracy = for_bound || nodes_ == 0 ? kBoundAccuracy : 0;
    in_hand_[thread] = node.bound;
    ++busy_, ++nodes_;
    lock.unlock();

    problem_.linear.watch.check();
    auto& outcome = brancher.process(problem_, settings_, std::move(node), accuracy, incumbents_);

    lock.lock();
    --busy_;
    (for_bound ? bound_work_ : depth_work_) += outcome.work;
    closed_bound_ = std::min(closed_bound_, outcome.closed_bound);
    for (Node& child : outcome.children) {
      // A child with one place left is closed in a single step, so it need not wait.
      const bool waits = for_bound && length(child.fixed) + 1 < problem_.budget;
      if (waits) child.model.reset();  // a model is as large as several columns
      waits ? open_.push_front(std::move(child)) : open_.push_back(std::move(child));
    }
    in_hand_[thread] = kInfinity;
    if (depth_work_ + bound_work_ >= next_report_) {
      report_(bound());
      next_report_ = 1.03 * (depth_work_ + bound_work_);
    }
    if (settings_.threads > 1) changed_.notify_all();
  }
}

bool Tree::search(Brancher& own_brancher) {
  run_on_threads(settings_.threads, problem_.linear.watch, [&](Index thread) {
    try {
      work(thread, thread == 0 ? own_brancher : *std::make_unique<Brancher>());
    } catch (...) {
      const std::lock_guard lock(mutex_);
      abandoned_ = true;
      changed_.notify_all();
      throw;
    }
  });
  const double cutoff = incumbents_.cutoff();
  return std::ranges::all_of(open_, [&](const Node& node) { return node.bound >= cutoff; });
}

}  // namespace bregman
