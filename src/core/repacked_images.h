#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/bytes.h"
#include "dlfeed/scratch.h"

/// What a dataset's writer must know of the images that repacking makes.
namespace dlfeed {

/// An image in dlfeed's own tiles starts with this.
inline constexpr std::string_view kTilesSignature = "dlfeedT1";

inline bool is_tiled(Bytes image) { return text_of(image).starts_with(kTilesSignature); }

/// A repacked image ends with the checksum of the value that it stands for, and this. So its dataset keeps its
/// identity, however often it is copied.
inline constexpr std::string_view kRepackedSuffix = "dlfeedID";
inline constexpr std::size_t kRepackedTrailerBytes = sizeof(std::uint64_t) + kRepackedSuffix.size();

inline Bytes with_original_checksum(Bytes image, std::uint64_t original, Scratch& scratch) {
  const std::span<std::byte> marked = scratch.allocate(image.size() + kRepackedTrailerBytes);
  copy_bytes(image, marked.data());
  store(marked, image.size(), original);
  copy_bytes(bytes_of(kRepackedSuffix), marked.last(kRepackedSuffix.size()).data());
  return marked;
}

inline std::optional<std::uint64_t> original_checksum_of(Bytes image) {
  if (image.size() < kRepackedTrailerBytes || !text_of(image).ends_with(kRepackedSuffix)) return std::nullopt;
  return load<std::uint64_t>(image.last(kRepackedTrailerBytes));
}

}  // namespace dlfeed
