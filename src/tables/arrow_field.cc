#include "tables/arrow_field.h"

#include <array>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace dlfeed::tables {
namespace {

using Storage = ArrowLayout::Storage;

/// Dates, times and durations are counts of their unit.
std::optional<DType> dtype_of_format(std::string_view format) {
  constexpr std::string_view kLetters = "CSILcsilefg";
  constexpr std::array kTypes = {DType::kUInt8,   DType::kUInt16,  DType::kUInt32, DType::kUInt64,
                                 DType::kInt8,    DType::kInt16,   DType::kInt32,  DType::kInt64,
                                 DType::kFloat16, DType::kFloat32, DType::kFloat64};
  if (format.size() == 1 && kLetters.find(format) != std::string_view::npos) return kTypes.at(kLetters.find(format));
  if (format == "tdD" || format == "tts" || format == "ttm") return DType::kInt32;
  if (format.starts_with('t') && !format.starts_with("ti")) return DType::kInt64;
  return std::nullopt;
}

/// The numbers after the colon, as in "d:12,2". Empty if any is no number.
std::vector<int> parameters_of(std::string_view format) {
  std::vector<int> numbers;
  for (const std::string_view each : split(format.substr(format.find(':') + 1), ",")) {
    const std::optional<int> number = parse_as<int>(each);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

ArrowLayout::ArrowLayout(std::string_view format) : is_text(format == "u" || format == "U" || format == "vu") {
  const auto set = [this](Storage how, std::size_t size) {
    storage = how;
    width = size;
  };
  const std::vector<int> parameters = parameters_of(format);
  const bool has_size = parameters.size() == 1 && parameters[0] >= 0;
  if (format == "+s") set(Storage::kStruct, 0);
  if (format == "+l" || format == "+m" || format == "+L") set(Storage::kList, format == "+L" ? 8 : 4);
  if (format.starts_with("+w:") && has_size) set(Storage::kFixedList, parameters[0]);
  if (format == "u" || format == "z") set(Storage::kStrings, 4);
  if (format == "U" || format == "Z") set(Storage::kStrings, 8);
  if (format.starts_with("w:") && has_size) set(Storage::kFixedStrings, parameters[0]);
  if (format == "vu" || format == "vz") set(Storage::kStringViews, 16);
  if (format == "b") {
    set(Storage::kBits, 1);
    dtype = DType::kBool;
  } else if (const std::optional<DType> number = dtype_of_format(format)) {
    set(Storage::kNumbers, size_of(*number));
    dtype = *number;
  } else if (format.starts_with("d:") && parameters.size() >= 2) {
    const int bits = parameters.size() > 2 ? parameters[2] : 128;
    if (bits == 32 || bits == 64 || bits == 128 || bits == 256) set(Storage::kDecimals, bits / 8);
    decimal = {parameters[0], parameters[1]};
    dtype = decimal.dtype();
  }
}

std::string_view ArrowField::metadata_at(std::string_view key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

std::size_t ArrowField::count_nodes() const {
  std::size_t count = 1;
  for (const ArrowField& child : children) count += child.count_nodes();
  return count;
}

void SchemaLimits::count_field(std::size_t depth, bool is_leaf) {
  // Whatever the limit says, the stack and Parquet's levels, which are kept in a byte, allow no more.
  constexpr std::size_t kDeepest = 250;
  if (depth > std::min<std::uint64_t>(limits_.depth, kDeepest))
    fail<SampleError>("Its types are nested {} deep, {}", depth, over_limit("depth", limits_.depth));
  if (is_leaf && ++leaves_ > limits_.fields)
    fail<SampleError>("It has at least {} columns, {}", leaves_, over_limit("fields", limits_.fields));
}

}  // namespace dlfeed::tables
