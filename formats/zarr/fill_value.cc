#include "formats/zarr/fill_value.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/byte_order.h"
#include "core/cast.h"
#include "core/encoding.h"
#include "core/fail.h"
#include "formats/base64.h"

namespace dlfeed::formats::zarr {
namespace {

template <typename Number>
void store_as(DType dtype, Number number, std::span<std::byte> into) {
  cast_elements(&number, dtype_of<Number>(), into.data(), dtype, 1);
}

void store_real(const nlohmann::json& json, DType dtype, std::span<std::byte> into) {
  if (json.is_boolean()) return store_as(dtype, json.get<bool>(), into);
  if (json.is_number_unsigned()) return store_as(dtype, json.get<std::uint64_t>(), into);
  if (json.is_number_integer()) return store_as(dtype, json.get<std::int64_t>(), into);
  if (json.is_number()) return store_as(dtype, json.get<double>(), into);
  const auto text = json.get<std::string>();
  if (text == "NaN") return store_as(dtype, std::nan(""), into);
  if (text == "Infinity" || text == "-Infinity") return store_as(dtype, text[0] == '-' ? -HUGE_VAL : HUGE_VAL, into);
  // The bits, in hexadecimal.
  std::uint64_t bits = 0;
  const char* const end = text.data() + text.size();
  if (!text.starts_with("0x") || std::from_chars(&text[2], end, bits, 16).ptr != end)
    fail<SampleError>("Its fill value '{}' is no number.", text);
  copy_bytes(std::as_bytes(std::span(&bits, 1)).first(into.size()), into.data());
}

std::string bytes_in(const std::string& base64) {
  std::optional<std::string> bytes = from_base64(base64);
  if (!bytes) fail<SampleError>("Its fill value is not in Base64.");
  return std::move(*bytes);
}

}  // namespace

std::vector<std::byte> fill_value_of(const nlohmann::json& json, const NpyHeader& element,
                                     std::optional<Kind> string_kind) {
  std::vector<std::byte> bytes(string_kind ? 0 : element.element_bytes);
  if (json.is_null()) return bytes;
  if (string_kind || element.element != NpyHeader::Element::kNumber) {
    // Older writers give strings the fill value 0.
    std::string string = json.is_string() ? json.get<std::string>() : "";
    if (string_kind == Kind::kBytes || element.element == NpyHeader::Element::kByteString) string = bytes_in(string);
    if (element.element == NpyHeader::Element::kUnicodeString)
      string = from_utf8(string, element.is_big_endian ? "UTF-32BE" : "UTF-32LE");
    if (!string_kind) string.resize(bytes.size());
    return {bytes_of(string).begin(), bytes_of(string).end()};
  }
  if (element.dtype >= DType::kComplex64) {
    const DType of_part = element.dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
    store_real(json.is_array() ? json.at(0) : json, of_part, std::span(bytes).first(size_of(of_part)));
    if (json.is_array()) store_real(json.at(1), of_part, std::span(bytes).last(size_of(of_part)));
  } else {
    store_real(json, element.dtype, bytes);
  }
  if (element.is_big_endian) swap_byte_order(bytes, element.dtype);
  return bytes;
}

}  // namespace dlfeed::formats::zarr
