// Built for the baseline alone, so that it is safe to import before choosing a core. It does
// without pybind11, which would take several seconds to compile for one function.
#include "cpu.hpp"

#include <Python.h>

namespace {

PyObject* supported_variants(PyObject*, PyObject*) {
  PyObject* names = PyUnicode_FromString(bregman::cpu::supported_variants().c_str());
  if (names == nullptr) return nullptr;
  PyObject* list = PyUnicode_Split(names, nullptr, -1);
  Py_DECREF(names);
  return list;
}

PyMethodDef methods[] = {{"supported_variants", supported_variants, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, methods, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() { return PyModuleDef_Init(&definition); }
