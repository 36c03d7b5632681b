#include "bindings/session.hpp"

namespace bregman::bindings {
namespace {

// Applies packs(link, x) -> array of N packs to every value, and returns N rows.
template <Index N, class Packs>
py::array_t<double> map_link(py::handle given, py::handle points, Packs packs) {
  Arguments arguments;
  const std::optional<Link> link = arguments.link(given);
  require(link.has_value(), "A link is needed.");
  const Values x = arguments.vector<double>(points);
  py::array_t<double> result({N, length(x)});
  double* out = result.mutable_data();
  const py::gil_scoped_release released;
  for (Index i = 0; i < length(x); i += Pack::kSize) {
    const Index count = std::min(Pack::kSize, length(x) - i);
    double lanes[Pack::kSize] = {};
    std::copy_n(&x[i], count, lanes);
    const std::array<Pack, N> values = packs(*link, Pack::load(lanes));
    for (Index row = 0; row < N; ++row) {
      values[row].store(lanes);
      std::copy_n(lanes, count, out + row * length(x) + i);
    }
  }
  return result;
}

}  // namespace

void bind_loss(py::module_& module) {
  module.def("link_terms", [](py::handle given, py::handle scores) {
    return map_link<3>(given, scores, [](const Link& link, Pack z) {
      const Link::Terms terms = link.at(z);
      return std::array{terms.potential, terms.value, terms.slope};
    });
  });
  module.def("link_conjugate", [](py::handle given, py::handle probabilities) {
    return map_link<1>(given, probabilities,
                       [](const Link& link, Pack p) { return std::array{link.conjugate(p)}; });
  });
}

}  // namespace bregman::bindings
