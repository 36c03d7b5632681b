#include "bregman/loss/circulation.hpp"

#include <algorithm>

namespace bregman {

// Any flow is a circulation plus paths from nodes with a surplus to nodes with a deficit. Removing
// the widest such path each time disturbs the small flows least.
Matrix shares_that_balance(const Matrix& flow) {
  const Index nodes = flow.rows();
  Matrix left = flow;
  if (nodes == 2) {
    left(0, 1) = left(1, 0) = std::min(flow(0, 1), flow(1, 0));
    return left.cwiseQuotient(flow.cwiseMax(kTiny));
  }
  Vector surplus = flow.rowwise().sum() - flow.colwise().sum().transpose();
  Vector width(nodes), frontier(nodes);
  Indices previous(nodes);
  constexpr double kRounding = 1e-15;  // of the sums that give each surplus
  const double negligible = kRounding * flow.sum();
  // Each path settles a node or empties an edge.
  for (Index paths = 0; paths <= nodes * nodes; ++paths) {
    Index source;
    if (!(surplus.maxCoeff(&source) > negligible)) {
      return left.cwiseQuotient(flow.cwiseMax(kTiny));
    }
    width.setZero();
    frontier.setZero();
    width[source] = kInfinity;
    Index node = source;
    while (surplus[node] >= 0) {
      for (Index next = 0; next < nodes; ++next) {
        const double through = std::min(width[node], left(node, next));
        if (through <= width[next]) continue;
        frontier[next] = width[next] = through;
        previous[next] = node;
      }
      if (frontier.maxCoeff(&node) == 0) break;
      frontier[node] = 0;
    }
    if (surplus[node] >= 0 || width[node] == 0) {  // the surplus was rounding error
      surplus[source] = 0;
      continue;
    }
    const double removed = std::min({width[node], surplus[source], -surplus[node]});
    surplus[source] -= removed;
    surplus[node] += removed;
    for (; node != source; node = previous[node]) left(previous[node], node) -= removed;
  }
  return Matrix::Zero(nodes, nodes);  // no flow at all is always balanced
}

}  // namespace bregman
