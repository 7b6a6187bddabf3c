#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/bytes.h"
#include "dlfeed/dataset.h"

namespace dlfeed::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// NumPy itself refuses a header of over 10,000 bytes.
inline constexpr std::size_t kLongestNpyHeader = 16384;

/// What a `.npy` file says about its array.
struct NpyHeader {
  enum class Element : std::uint8_t { kNumber, kByteString, kUnicodeString };

  Element element = Element::kNumber;
  DType dtype = DType::kUInt8;
  std::size_t element_bytes = 0;
  bool is_big_endian = false;
  /// The first axis changes fastest.
  bool is_fortran = false;
  Shape shape{};
  /// Where the elements begin.
  std::uint64_t offset = 0;

  /// `start` is the beginning of a file of `size` bytes. Throws a SampleError that says what cannot be read.
  static NpyHeader parse(Bytes start, std::uint64_t size);

  /// Sets the members that describe an element, from a type such as "<f4".
  void set_type(std::string_view type);

  /// Fills `into` with a box of an array of numbers in row-major order, which starts at `start` of the file.
  void read_box(const RandomAccessFile& file, std::uint64_t start, const Box& box, std::span<std::byte> into,
                ReadContext& context) const;

  std::uint64_t bytes() const { return shape.elements() * element_bytes; }

  /// Fills `into` with all elements, in row-major order.
  void order_rows(Bytes elements, std::span<std::byte> into) const;

  /// Some elements, which it may change in place, as an array of that shape. One string makes text.
  Value value_of(std::span<std::byte> elements, const Shape& of_shape, Scratch& scratch) const;
};

/// A whole file of numbers, as one value.
Value value_of_npy_file(Bytes file, Scratch& scratch);

}  // namespace dlfeed::formats
