#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "dlfeed/value.h"

/// What the reader and the writer of our own HDF5 files agree on. `docs/reference/stored-format.md` describes it.
namespace dlfeed::formats::hdf5 {

inline constexpr const char* kMetadataAttribute = "dlfeed";
inline constexpr const char* kMetadataChecksumAttribute = "dlfeed.checksum";
inline constexpr const char* kOpeningReadsAttribute = "dlfeed.opening_reads.v1";

/// The keys are stored like one more field, of text.
inline constexpr std::string_view kKeysArray = "@keys";

inline constexpr const char* kChecksumsSuffix = "@checksums";
inline constexpr const char* kEndsSuffix = "@ends";
inline constexpr const char* kShapesSuffix = "@shapes";
inline constexpr const char* kSeekSuffix = "@seek";
inline constexpr const char* kSeekEndsSuffix = "@seek@ends";

/// A field's name, with what HDF5 would take for a path written as in a URL.
inline std::string array_name(std::string_view field) {
  if (field == ".") return "%2E";
  std::string name;
  for (const char letter : field)
    name += letter == '%' ? "%25" : letter == '/' ? "%2F" : letter == '\0' ? "%00" : std::string(1, letter);
  return name;
}

/// Whether the values lie end to end in an array of one axis, and not in a row each.
inline bool is_flat(Kind kind, const Shape& shape) {
  return kind != Kind::kArray || std::ranges::any_of(shape, [](std::int64_t length) { return length <= 0; });
}

}  // namespace dlfeed::formats::hdf5
