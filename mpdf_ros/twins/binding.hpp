// How a twin reaches Python's objects and numpy's arrays.
//
// This uses their own C APIs: colcon installs no build dependencies, and a binding library's
// conversions would take as long as most twins do. Every array's shape is checked as it is taken,
// and every index that comes from Python goes through `within`, so the loops need no checks.
#pragma once

#include <Python.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

using Index = npy_intp;
using Flag = npy_bool;
using Integer = npy_int64;
using Shape = std::initializer_list<Index>;
constexpr Index ANY = -1;

struct Raised {};  // Python has an exception set

inline Index within(Index index, Index count) {
  if (index < 0 || index >= count) throw std::invalid_argument("an index is out of range");
  return index;
}

class Object {
 public:
  explicit Object(PyObject* owned) : pointer_(owned) {
    if (!owned) throw Raised();
  }
  Object() : Object(borrow(Py_None)) {}
  Object(const Object& other) : pointer_(other.pointer_) { Py_INCREF(pointer_); }
  Object& operator=(Object other) { return std::swap(pointer_, other.pointer_), *this; }
  ~Object() { Py_DECREF(pointer_); }

  static Object borrow(PyObject* pointer) { return Py_XINCREF(pointer), Object(pointer); }
  static Object of(double number) { return Object(PyFloat_FromDouble(number)); }
  static Object of(bool truth) { return Object(PyBool_FromLong(truth)); }
  template <typename... Parts>
  static Object tuple(const Parts&... parts) {
    return Object(PyTuple_Pack(sizeof...(parts), parts.get()...));
  }

  // An attribute. The name must be a literal.
  Object operator[](const char* name) const {
    static std::unordered_map<const char*, PyObject*> interned;
    PyObject*& text = interned[name];
    if (!text) text = Object(PyUnicode_InternFromString(name)).share();
    return Object(PyObject_GetAttr(pointer_, text));
  }
  template <typename... Arguments>
  Object operator()(const Arguments&... arguments) const {
    return Object(PyObject_CallFunctionObjArgs(pointer_, arguments.get()..., nullptr));
  }
  Object item(Index place) const { return Object(PySequence_GetItem(pointer_, place)); }
  Index length() const { return checked(PyObject_Length(pointer_)); }
  double number() const { return checked(PyFloat_AsDouble(pointer_)); }
  Index integer() const { return checked(PyNumber_AsSsize_t(pointer_, PyExc_OverflowError)); }
  bool truth() const { return checked(PyObject_IsTrue(pointer_)); }
  bool none() const { return pointer_ == Py_None; }
  // -1 for None.
  Index place(Index count) const { return none() ? -1 : within(integer(), count); }

  PyObject* get() const { return pointer_; }
  PyObject* share() const { return Py_INCREF(pointer_), pointer_; }

 private:
  template <typename T>
  static T checked(T value) {
    if (value == -1 && PyErr_Occurred()) throw Raised();
    return value;
  }
  PyObject* pointer_;
};

// A module that has been imported, for its constants and classes.
inline Object module(const char* name) {
  PyObject* found = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  if (!found) throw std::invalid_argument("a twin ran before its module was imported");
  return Object::borrow(found);
}

// Declares a number of the Python module `home` under the same name. It is read once.
#define CONSTANT(home, name) static const double name = module("mpdf_ros." home)[#name].number()

// A numpy array in C order. One of `const T` is converted if need be; others are written in place.
template <typename T>
class Array : public Object {
 public:
  Array(const Object& given, Shape shape) : Object(take(given)) {
    bool fits = PyArray_NDIM(array()) == int(shape.size());
    for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
      fits = shape.begin()[axis] == ANY || shape.begin()[axis] == size(axis);
    }
    if (!fits) throw std::invalid_argument("an array does not have the shape that was expected");
    measure();
  }
  // Of zeros.
  explicit Array(Shape shape) : Object(PyArray_ZEROS(int(shape.size()), shape.begin(), TYPE, 0)) {
    measure();
  }

  Index size(std::size_t axis = 0) const { return PyArray_DIM(array(), int(axis)); }
  T& operator()(Index i) const { return data_[i]; }
  T& operator()(Index i, Index j) const { return row(i)[j]; }
  T& operator()(Index i, Index j, Index k) const { return row(i, j)[k]; }
  T* row(Index i) const { return data_ + i * steps_[0]; }
  T* row(Index i, Index j) const { return row(i) + j * steps_[1]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size() * steps_[0]; }

 private:
  using Plain = std::remove_const_t<T>;
  static constexpr int TYPE = std::is_same_v<Plain, double>  ? NPY_DOUBLE
                              : std::is_same_v<Plain, float> ? NPY_FLOAT
                              : std::is_same_v<Plain, Flag>  ? NPY_BOOL
                                                             : NPY_INT64;

  static PyObject* take(const Object& given) {
    auto* array = reinterpret_cast<PyArrayObject*>(given.get());
    if (PyArray_Check(given.get()) && PyArray_TYPE(array) == TYPE &&
        (std::is_const_v<T> ? PyArray_ISCARRAY_RO(array) : PyArray_ISCARRAY(array))) {
      return given.share();
    }
    if (!std::is_const_v<T>) throw std::invalid_argument("an array cannot be written in place");
    return PyArray_FROM_OTF(given.get(), TYPE, NPY_ARRAY_IN_ARRAY);
  }
  PyArrayObject* array() const { return reinterpret_cast<PyArrayObject*>(get()); }
  void measure() {
    data_ = static_cast<T*>(PyArray_DATA(array()));
    for (int axis = 2; axis < PyArray_NDIM(array()); ++axis) steps_[1] *= size(axis);
    steps_[0] = PyArray_NDIM(array()) > 1 ? size(1) * steps_[1] : 1;
  }
  T* data_;
  Index steps_[2] = {1, 1};
};

// The twins, each defined as TWIN("Class.method", function): the function takes and gives Objects.
inline std::vector<PyMethodDef> twins;

template <auto function, std::size_t... places>
PyObject* call(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  try {
    if (count != sizeof...(places)) throw std::invalid_argument("wrong number of arguments");
    if constexpr (std::is_void_v<decltype(function(Object::borrow(arguments[places])...))>) {
      function(Object::borrow(arguments[places])...);
      Py_RETURN_NONE;
    } else {
      return function(Object::borrow(arguments[places])...).share();
    }
  } catch (const Raised&) {
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
  return nullptr;
}

template <auto function, std::size_t... places>
bool enrol(const char* name, std::index_sequence<places...>) {
  auto* entry = reinterpret_cast<void (*)()>(call<function, places...>);
  twins.push_back({name, reinterpret_cast<PyCFunction>(entry), METH_FASTCALL, nullptr});
  return true;
}

template <typename Result, typename... Parameters>
constexpr auto places_of(Result (*)(Parameters...)) {
  return std::index_sequence_for<Parameters...>();
}

#define TWIN(name, function) \
  inline const bool function##_enrolled = enrol<function>(name, places_of(function))
