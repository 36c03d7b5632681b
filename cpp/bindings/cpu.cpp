// Built for the baseline alone, so that it is safe to import before choosing a core.
#include <pybind11/pybind11.h>

PYBIND11_MODULE(_cpu, module) {
  module.def("supported_variants", [] {
    pybind11::list variants;
#ifdef BREGMAN_KNOWS_LEVELS
    if (__builtin_cpu_supports("x86-64-v4")) variants.append("avx512");
    if (__builtin_cpu_supports("x86-64-v3")) variants.append("avx2");
#endif
    variants.append("baseline");
    return variants;
  });
}
