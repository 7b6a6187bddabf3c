#include "formats/npy_header.h"

#include <algorithm>
#include <array>

#include "chunks/plain_array.h"
#include "core/byte_order.h"
#include "core/encoding.h"
#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::formats {
namespace {

[[noreturn]] void fail_on_header() { fail<SampleError>("The header of the .npy file is truncated or corrupt."); }

/// What follows a key of the header, which is a Python dict, up to the end of the header.
std::string_view after_key(std::string_view dict, std::string_view key) {
  const std::size_t colon = dict.find(':', dict.find(key));
  if (colon == std::string_view::npos) fail_on_header();
  const std::string_view value = trim(dict.substr(colon + 1));
  if (value.empty()) fail_on_header();
  return value;
}

void parse_type(std::string_view value, NpyHeader& header) {
  if (value[0] == '[')
    fail<SampleError>("Its type is structured, which dlfeed cannot read. Save each member as an array of its own.");
  const std::string_view type = value.substr(1, value.find(value[0], 1) - 1);
  header.set_type(type);
}

Shape parse_shape(std::string_view value) {
  const std::size_t end = value.find(')');
  if (value[0] != '(' || end == std::string_view::npos) fail_on_header();
  Shape shape;
  for (std::string_view rest = value.substr(1, end - 1); !trim(rest).empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view word = trim(rest.substr(0, comma));
    // Python 2 marks long numbers.
    const auto length = parse_number(word.substr(0, word.find('L')));
    if (!length) fail_on_header();
    shape.push_back(static_cast<std::int64_t>(*length));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return shape;
}

}  // namespace

void NpyHeader::set_type(std::string_view type) {
  if (type.size() < 2) fail<SampleError>("Its type is '{}', which is corrupt.", type);
  if (type[1] == 'O')
    fail<SampleError>("It holds Python objects, and dlfeed never unpickles. Save numbers or strings.");
  is_big_endian = type[0] == '>';
  const std::uint64_t count = parse_number(type.substr(2)).value_or(0);
  if ((type[1] == 'S' || type[1] == 'U') && count != 0 && count >> 30 == 0) {
    element = type[1] == 'S' ? Element::kByteString : Element::kUnicodeString;
    element_bytes = type[1] == 'S' ? count : 4 * count;
    return;
  }
  const std::string_view family = type[1] == 'i'   ? "int"
                                  : type[1] == 'u' ? "uint"
                                  : type[1] == 'f' ? "float"
                                  : type[1] == 'c' ? "complex"
                                                   : "";
  try {
    dtype = type.substr(1) == "b1" ? DType::kBool : dtype_named(fmt::format("{}{}", family, 8 * count));
  } catch (const ArgumentError&) {
    fail<SampleError>("Its type is '{}', which dlfeed cannot read.", type);
  }
  element_bytes = size_of(dtype);
}

void NpyHeader::read_box(const RandomAccessFile& file, std::uint64_t start, const Box& box, std::span<std::byte> into,
                         ReadContext& context) const {
  chunks::PlainArray{file, start + offset, shape, element_bytes}.read(box, into, context);
  if (is_big_endian) swap_byte_order(into, dtype);
}

NpyHeader NpyHeader::parse(Bytes start, std::uint64_t size) try {
  if (start.size() < 12 || !text_of(start).starts_with(kNpyMagic)) fail_on_header();
  const auto version = load<std::uint8_t>(start, kNpyMagic.size());
  if (version < 1 || version > 3)
    fail<SampleError>("It has version {} of the .npy format, and dlfeed reads up to 3.", version);
  const std::size_t dict_at = version == 1 ? 10 : 12;
  const std::size_t dict_size = version == 1 ? load<std::uint16_t>(start, 8) : load<std::uint32_t>(start, 8);
  if (!fits(dict_at, dict_size, start.size())) fail_on_header();
  const std::string_view dict = text_of(start.subspan(dict_at, dict_size));

  NpyHeader header = {.offset = dict_at + dict_size};
  parse_type(after_key(dict, "descr"), header);
  header.shape = parse_shape(after_key(dict, "shape"));
  header.is_fortran = after_key(dict, "fortran_order").starts_with("True") && header.shape.size() > 1;
  if (header.offset > size || header.shape.elements() > (size - header.offset) / header.element_bytes) {
    fail<SampleError>("It is truncated: {} bytes are too few for the shape {}.", size, to_string(header.shape));
  }
  return header;
} catch (const ArgumentError& error) {
  throw SampleError(error.what());
}

void NpyHeader::order_rows(Bytes elements, std::span<std::byte> into) const {
  if (!is_fortran) return copy_bytes(elements.first(into.size()), into.data());
  std::array<std::size_t, Shape::kMaxRank> strides{element_bytes};
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    strides[axis] = strides[axis - 1] * static_cast<std::size_t>(shape[axis - 1]);
  std::array<std::int64_t, Shape::kMaxRank> place{};
  for (std::size_t from = 0, to = 0; to < into.size(); to += element_bytes) {
    copy_bytes(elements.subspan(from, element_bytes), &into[to]);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++place[axis] < shape[axis]) break;
      from -= static_cast<std::size_t>(std::exchange(place[axis], 0)) * strides[axis];
    }
  }
}

Value NpyHeader::value_of(std::span<std::byte> elements, const Shape& of_shape, Scratch& scratch) const {
  if (element == Element::kNumber) {
    if (is_big_endian) swap_byte_order(elements, dtype);
    return Value::array(dtype, of_shape, elements);
  }
  const std::string utf8 = element == Element::kByteString
                               ? std::string(text_of(elements))
                               : to_utf8(text_of(elements), is_big_endian ? "UTF-32BE" : "UTF-32LE");
  return Value::text(std::string_view(utf8).substr(0, utf8.find_last_not_of('\0') + 1)).copy_to(scratch);
}

Value value_of_npy_file(Bytes file, Scratch& scratch) {
  const NpyHeader header = NpyHeader::parse(file, file.size());
  if (header.element != NpyHeader::Element::kNumber)
    fail<SampleError>("The .npy file holds strings, where numbers are needed.");
  const std::span<std::byte> elements = scratch.allocate(header.bytes());
  header.order_rows(file.subspan(header.offset), elements);
  return header.value_of(elements, header.shape, scratch);
}

}  // namespace dlfeed::formats
