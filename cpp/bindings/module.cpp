#include "bindings/arrays.hpp"

namespace bregman::bindings {

void bind_session(py::module_& module);
void bind_isotonic(py::module_& module);
void bind_loss(py::module_& module);
void bind_linear(py::module_& module);
void bind_single_index(py::module_& module);
void bind_calibration(py::module_& module);
void bind_subset(py::module_& module);
void bind_pooling(py::module_& module);
void bind_prediction(py::module_& module);
void bind_additive(py::module_& module);
void bind_additive_prediction(py::module_& module);

}  // namespace bregman::bindings

PYBIND11_MODULE(BREGMAN_MODULE, module) {
  using namespace bregman::bindings;
  bind_session(module);
  bind_isotonic(module);
  bind_loss(module);
  bind_linear(module);
  bind_single_index(module);
  bind_calibration(module);
  bind_subset(module);
  bind_pooling(module);
  bind_prediction(module);
  bind_additive(module);
  bind_additive_prediction(module);
}
