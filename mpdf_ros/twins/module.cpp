// The extension `_built`: `twins`, by name, and the `digest` of the sources that it was built from.
#include "binding.hpp"

#include "agents.hpp"
#include "cdr.hpp"
#include "margin.hpp"
#include "monitor.hpp"
#include "objects.hpp"
#include "scores.hpp"
#include "screening.hpp"
#include "vote.hpp"

#define TEXT(word) #word
#define AS_TEXT(macro) TEXT(macro)

static Object all_twins() {
  Object named(PyDict_New());
  for (PyMethodDef& twin : twins) {
    // So that it binds `self` in a class, as a Python function does.
    Object method(PyInstanceMethod_New(Object(PyCFunction_New(&twin, nullptr)).get()));
    if (PyDict_SetItemString(named.get(), twin.ml_name, method.get())) throw Raised();
  }
  return named;
}

PyMODINIT_FUNC PyInit__built() {
  import_array();
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_built", nullptr, -1};
  try {
    Object built(PyModule_Create(&definition));
    if (PyModule_AddObjectRef(built.get(), "twins", all_twins().get()) ||
        PyModule_AddStringConstant(built.get(), "digest", AS_TEXT(SOURCES_DIGEST))) {
      throw Raised();
    }
    return built.share();
  } catch (const Raised&) {
    return nullptr;
  }
}
