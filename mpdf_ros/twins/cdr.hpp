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
    Object message = read(plan);
    if (size_ - at_ > 3) misfit();  // a writer may pad to a multiple of 4
    return message;
  }

 private:
  enum Kind { MESSAGE, STRING, NUMBER, NUMBERS, LIST };

  [[noreturn]] static void misfit() { throw std::invalid_argument("the bytes do not fit"); }

  Object read(const Object& step) {
    switch (step.item(0).integer()) {
      case MESSAGE: return message(step.item(1), step.item(2));
      case STRING: return text();
      case NUMBER: return number(int(step.item(1).integer()));
      case NUMBERS: return numbers(int(step.item(1).integer()), count(step.item(2)));
      case LIST: return list(step.item(1), count(step.item(2)));
    }
    misfit();
  }

  // `object.__new__`, then an assignment to each field, which is all that its `__init__` does.
  Object message(const Object& type, const Object& fields) {
    static PyObject* const nothing = Object::tuple().share();
    if (!PyType_Check(type.get())) misfit();
    auto* made_of = reinterpret_cast<PyTypeObject*>(type.get());
    Object made(PyBaseObject_Type.tp_new(made_of, nothing, nullptr));
    for (Index place = 0, end = fields.length(); place < end; ++place) {
      const Object field = fields.item(place), value = read(field.item(1));
      if (PyObject_SetAttr(made.get(), field.item(0).get(), value.get())) throw Raised();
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
      case NPY_BOOL: return Object::of(plain<std::uint8_t>() != 0);
      case NPY_FLOAT32: return Object::of(double(plain<float>()));
      case NPY_FLOAT64: return Object::of(plain<double>());
      case NPY_INT8: return integer<std::int8_t>();
      case NPY_INT16: return integer<std::int16_t>();
      case NPY_INT32: return integer<std::int32_t>();
      case NPY_INT64: return integer<std::int64_t>();
      case NPY_UINT8: return integer<std::uint8_t>();
      case NPY_UINT16: return integer<std::uint16_t>();
      case NPY_UINT32: return integer<std::uint32_t>();
      case NPY_UINT64: return Object(PyLong_FromUnsignedLongLong(plain<std::uint64_t>()));
    }
    misfit();
  }

  Object numbers(int type, Index length) {
    Object made(PyArray_SimpleNew(1, &length, type));
    auto* array = reinterpret_cast<PyArrayObject*>(made.get());
    if (length > 0) copy(PyArray_BYTES(array), length, PyArray_ITEMSIZE(array));
    return made;
  }

  Object list(const Object& element, Index length) {
    Object made(PyList_New(length));
    for (Index place = 0; place < length; ++place) {
      PyList_SET_ITEM(made.get(), place, read(element).share());
    }
    return made;
  }

  // The length of an array. A damaged one must not become a huge allocation.
  Index count(const Object& fixed) {
    const Index length = fixed.integer() < 0 ? Index(plain<std::uint32_t>()) : fixed.integer();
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
