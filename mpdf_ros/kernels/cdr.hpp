// cdr.py
//
// The bytes are a user's file. Every read goes through `take`, which stays within them.
#pragma once

#include <string>

#include "arrays.hpp"

class CdrReader {
 public:
  CdrReader(const py::bytes& body, bool little_endian, Index widest)
      : data_(PyBytes_AS_STRING(body.ptr())),
        size_(PyBytes_GET_SIZE(body.ptr())),
        widest_(widest),
        swapped_(little_endian != bool(PY_LITTLE_ENDIAN)) {}

  Index left() const { return size_ - at_; }

  // A plan is our own, and nothing stores one, so its shape is taken on trust.
  py::object read(py::handle step) {
    switch (whole(step, 0)) {
      case MESSAGE:
        return message(part(step, 1), part(step, 2));
      case STRING:
        return text();
      case WIDE_STRING:
        return wide_text();
      case NUMBER:
        return number(char(whole(step, 1)));
      case NUMBERS:
        return numbers(part(step, 1), count(whole(step, 2)));
      default:
        return list(part(step, 1), count(whole(step, 2), whole(step, 3)));
    }
  }

 private:
  enum Kind { MESSAGE, STRING, WIDE_STRING, NUMBER, NUMBERS };

  [[noreturn]] static void misfit() { throw std::invalid_argument("the bytes do not fit"); }
  static py::handle part(py::handle step, Index i) { return PyTuple_GET_ITEM(step.ptr(), i); }
  static Index whole(py::handle step, Index i) { return PyLong_AsSsize_t(part(step, i).ptr()); }
  static py::object owned(PyObject* made) {
    if (!made) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(made);
  }

  // `object.__new__`, then an assignment to each field, which is all that its `__init__` does.
  py::object message(py::handle type, py::handle fields) {
    auto* kind = reinterpret_cast<PyTypeObject*>(type.ptr());
    py::object made = owned(PyBaseObject_Type.tp_new(kind, nothing_.ptr(), nullptr));
    EACH(i, PyTuple_GET_SIZE(fields.ptr())) {
      py::setattr(made, part(part(fields, i), 0), read(part(part(fields, i), 1)));
    }
    return made;
  }

  py::object text() {
    const Index size = plain<std::uint32_t>();
    const char* start = take(size, 1);
    return owned(PyUnicode_DecodeUTF8(start, strnlen(start, size), "replace"));
  }

  py::object wide_text() {
    std::u16string units(count(-1), 0);
    for (char16_t& unit : units) {
      const auto sent = plain<std::uint32_t>();
      if (sent > 0xFFFF) misfit();
      unit = char16_t(sent);
    }
    int order = PY_LITTLE_ENDIAN ? -1 : 1;
    const auto* start = reinterpret_cast<const char*>(units.data());
    return owned(PyUnicode_DecodeUTF16(start, 2 * units.size(), "replace", &order));
  }

  // By its code in Python's `struct`.
  py::object number(char code) {
    // clang-format off
    switch (code) {
      case '?': return py::bool_(plain<std::uint8_t>() != 0);
      case 'f': return py::float_(plain<float>());
      case 'd': return py::float_(plain<double>());
      case 'b': return py::int_(plain<std::int8_t>());
      case 'h': return py::int_(plain<std::int16_t>());
      case 'i': return py::int_(plain<std::int32_t>());
      case 'q': return py::int_(plain<std::int64_t>());
      case 'B': return py::int_(plain<std::uint8_t>());
      case 'H': return py::int_(plain<std::uint16_t>());
      case 'I': return py::int_(plain<std::uint32_t>());
      default:  return py::int_(plain<std::uint64_t>());
    }
    // clang-format on
  }

  py::object numbers(py::handle type, Index length) {
    py::array made(py::reinterpret_borrow<py::dtype>(type), std::vector<Index>{length});
    if (length > 0) copy(static_cast<char*>(made.mutable_data()), length, made.itemsize());
    return std::move(made);
  }

  py::object list(py::handle element, Index length) {
    py::list made(length);
    EACH(i, length) PyList_SET_ITEM(made.ptr(), i, read(element).release().ptr());
    return std::move(made);
  }

  // The length of an array. A damaged one must not become a huge allocation.
  Index count(Index fixed, Index spare = 0) {
    const Index length = fixed < 0 ? Index(plain<std::uint32_t>()) : fixed;
    if (length < 0 || length > left() + spare) misfit();
    return length;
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

  // So many values, after the padding that aligns them.
  const char* take(Index count, Index width) {
    const Index start = at_ + (-at_ & (std::min(width, widest_) - 1));
    if (count < 0 || start > size_ || count > (size_ - start) / width) misfit();
    at_ = start + count * width;
    return data_ + start;
  }

  const char* data_;
  Index size_, widest_, at_ = 0;
  bool swapped_;
  py::tuple nothing_;
};

inline py::tuple decode(const py::tuple& plan, const py::bytes& body, bool little_endian,
                        Index widest) {
  CdrReader reader(body, little_endian, widest);
  py::object message = reader.read(plan);
  return py::make_tuple(message, reader.left());
}
