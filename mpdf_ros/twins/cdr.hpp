// replay/cdr.py
//
// The bytes are a user's file. Every read goes through `take`, which stays within them.
#pragma once

#include "binding.hpp"

#include <algorithm>
#include <cstring>

class CdrReader {
 public:
  // The bytes start with 0, then 1 for little-endian or 0 for big-endian, then two of options.
  explicit CdrReader(const Object& bytes) {
    char* start;
    if (PyBytes_AsStringAndSize(bytes.get(), &start, &size_)) throw Raised();
    if (size_ < 4 || start[0] != 0 || (start[1] != 0 && start[1] != 1)) misfit();
    swapped_ = start[1] != PY_LITTLE_ENDIAN;
    data_ = start + 4;
    size_ -= 4;
  }

  Object whole(const Object& plan) {
    Object message = read(plan.get());
    if (size_ - at_ > 3) misfit();  // a writer may pad to a multiple of 4
    return message;
  }

 private:
  enum Kind { MESSAGE, STRING, NUMBER, NUMBERS, LIST };

  [[noreturn]] static void misfit() { throw std::invalid_argument("the bytes do not fit"); }

  // A plan is our own, and nothing stores one, so its shape is taken on trust.
  static PyObject* part(PyObject* step, Index place) { return PyTuple_GET_ITEM(step, place); }
  static Index whole_number(PyObject* step, Index place) {
    const Index number = PyLong_AsSsize_t(part(step, place));
    if (number == -1 && PyErr_Occurred()) throw Raised();
    return number;
  }

  Object read(PyObject* step) {
    switch (whole_number(step, 0)) {
      case MESSAGE:
        return message(reinterpret_cast<PyTypeObject*>(part(step, 1)), part(step, 2));
      case STRING:
        return text();
      case NUMBER:
        return number(int(whole_number(step, 1)));
      case NUMBERS:
        return numbers(int(whole_number(step, 1)), count(whole_number(step, 2)));
      case LIST:
        return list(part(step, 1), count(whole_number(step, 2)));
    }
    misfit();
  }

  // `object.__new__`, then an assignment to each field, which is all that its `__init__` does.
  Object message(PyTypeObject* type, PyObject* fields) {
    static PyObject* const nothing = Object(PyTuple_New(0)).share();
    Object made(PyBaseObject_Type.tp_new(type, nothing, nullptr));
    for (Index place = 0; place < PyTuple_GET_SIZE(fields); ++place) {
      PyObject* field = part(fields, place);
      if (PyObject_SetAttr(made.get(), part(field, 0), read(part(field, 1)).get())) throw Raised();
    }
    return made;
  }

  Object text() {
    const Index size = plain<std::uint32_t>();
    const char* start = take(size, 1);
    if (size == 0 || start[size - 1] != 0) misfit();
    return Object(PyUnicode_DecodeUTF8(start, size - 1, nullptr));
  }

  Object number(int type) {
    switch (type) {
      case NPY_BOOL:
        return Object::of(plain<std::uint8_t>() != 0);
      case NPY_FLOAT32:
        return Object::of(double(plain<float>()));
      case NPY_FLOAT64:
        return Object::of(plain<double>());
      case NPY_INT8:
        return integer<std::int8_t>();
      case NPY_INT16:
        return integer<std::int16_t>();
      case NPY_INT32:
        return integer<std::int32_t>();
      case NPY_INT64:
        return integer<std::int64_t>();
      case NPY_UINT8:
        return integer<std::uint8_t>();
      case NPY_UINT16:
        return integer<std::uint16_t>();
      case NPY_UINT32:
        return integer<std::uint32_t>();
      case NPY_UINT64:
        return Object(PyLong_FromUnsignedLongLong(plain<std::uint64_t>()));
    }
    misfit();
  }

  Object numbers(int type, Index length) {
    Object made(PyArray_SimpleNew(1, &length, type));
    auto* array = reinterpret_cast<PyArrayObject*>(made.get());
    if (length > 0) copy(PyArray_BYTES(array), length, PyArray_ITEMSIZE(array));
    return made;
  }

  Object list(PyObject* element, Index length) {
    Object made(PyList_New(length));
    for (Index place = 0; place < length; ++place) {
      PyList_SET_ITEM(made.get(), place, read(element).share());
    }
    return made;
  }

  // The length of an array. A damaged one must not become a huge allocation.
  Index count(Index fixed) {
    const Index length = fixed < 0 ? Index(plain<std::uint32_t>()) : fixed;
    if (length < 0 || length > size_ - at_) misfit();
    return length;
  }

  template <typename T>
  Object integer() {
    return Object(PyLong_FromLongLong(plain<T>()));
  }

  template <typename T>
  T plain() {
    T value;
    copy(reinterpret_cast<char*>(&value), 1, sizeof(T));
    return value;
  }

  void copy(char* target, Index count, Index width) {
    std::memcpy(target, take(count, width), count * width);
    for (char* value = target; swapped_ && value < target + count * width; value += width) {
      std::reverse(value, value + width);
    }
  }

  // So many values, after the padding that aligns them to their width.
  const char* take(Index count, Index width) {
    const Index start = (at_ + width - 1) & -width;
    if (count < 0 || start > size_ || count > (size_ - start) / width) misfit();
    at_ = start + count * width;
    return data_ + start;
  }

  const char* data_;
  Index size_, at_ = 0;
  bool swapped_;
};

inline Object decode_cdr(Object self, Object data) { return CdrReader(data).whole(self["plan"]); }
TWIN("CdrLayout.decode", decode_cdr);
