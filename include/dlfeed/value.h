#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "dlfeed/dtype.h"
#include "dlfeed/opaque.h"
#include "dlfeed/schema.h"
#include "dlfeed/scratch.h"
#include "dlfeed/shape.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// One field of one sample. It is a view and owns nothing: its bytes lie in a Scratch, or in memory that outlives the
/// sample, such as a dataset's own.
class Value {
 public:
  /// A value of kind `kBytes`, with no bytes.
  Value() = default;

  /// Elements in row-major order. Throws ArgumentError if their number does not fit `shape`.
  static Value array(DType dtype, const Shape& shape, std::span<const std::byte> bytes);
  template <typename T>
  static Value array(std::span<T> elements, const Shape& shape) {
    return array(dtype_of<std::remove_const_t<T>>(), shape, std::as_bytes(elements));
  }

  /// Keeps a copy of `number` in `scratch`.
  template <typename T>
  static Value scalar(T number, Scratch& scratch) {
    const std::span<T> copy = scratch.allocate<T>(1);
    copy[0] = number;
    return array(copy, {});
  }

  static Value image(std::span<const std::byte> file) { return {Kind::kImage, file}; }
  static Value text(std::string_view text) { return {Kind::kText, std::as_bytes(std::span(text))}; }
  static Value text_list(std::string_view json) { return {Kind::kTextList, std::as_bytes(std::span(json))}; }
  static Value bytes(std::span<const std::byte> bytes) { return {Kind::kBytes, bytes}; }

  Kind kind() const { return kind_; }
  /// Anything but an array reads as uint8, with one axis.
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::span<const std::byte> data() const { return data_; }

  /// Throws ArgumentError if T is not the dtype.
  template <typename T>
  std::span<const T> as() const {
    detail::require_dtype(dtype_, dtype_of<T>());
    return {reinterpret_cast<const T*>(data_.data()), data_.size() / sizeof(T)};
  }
  std::string_view as_text() const { return {reinterpret_cast<const char*>(data_.data()), data_.size()}; }

  /// The same value, with its bytes in `scratch`.
  Value copy_to(Scratch& scratch) const;

 private:
  friend detail::SeekAids;

  Value(Kind kind, std::span<const std::byte> data)
      : kind_(kind), shape_{static_cast<std::int64_t>(data.size())}, data_(data) {}

  Kind kind_ = Kind::kBytes;
  DType dtype_ = DType::kUInt8;
  Shape shape_{0};
  std::span<const std::byte> data_;
  const detail::SeekAids* aids_ = nullptr;
};

}  // namespace dlfeed

#pragma GCC visibility pop
