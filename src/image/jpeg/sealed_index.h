#pragma once

#include <cstdint>
#include <optional>

#include "core/bytes.h"
#include "dlfeed/scratch.h"

/// The stored form of both kinds of index, which `docs/internals/jpeg.md` describes.
namespace dlfeed::image::jpeg {

enum class IndexVersion : std::uint32_t { kSequential = 1, kProgressive = 2 };  // NOLINT(performance-enum-size)

struct IndexContent {
  /// Of the points, in MCUs.
  std::uint32_t spacing;
  Bytes points;
};

inline constexpr std::size_t kIndexHeadBytes = 16;

/// The most bytes with which a stored index is a small share of its file.
std::size_t largest_index(std::size_t file_bytes);

/// `file_checksum` ties the result to its file.
Bytes seal(IndexVersion version, const IndexContent& content, std::uint64_t file_checksum, Scratch& scratch);

/// Empty unless the index is intact, of this version, and made for this file.
std::optional<IndexContent> unseal(Bytes sealed, IndexVersion version, std::uint64_t file_checksum);

}  // namespace dlfeed::image::jpeg
