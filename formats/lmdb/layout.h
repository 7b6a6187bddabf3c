#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

/// The names of a dataset's files and keys.
namespace dlfeed::formats::lmdb {

inline constexpr std::string_view kDataFile = "data.mdb";
inline constexpr std::string_view kOffsetsFile = "offsets.v1";

/// These sort after every sample's key, so that all writes are appends.
inline constexpr std::string_view kMetadataKey = "dlfeed";
inline constexpr std::string_view kMetadataChecksumKey = "dlfeed.checksum";

using SampleKey = std::array<std::byte, 8>;

/// Big-endian, so that LMDB's order is that of the samples.
inline SampleKey sample_key(std::uint64_t index) {
  SampleKey key{};
  for (std::size_t i = 0; i < key.size(); ++i) key[i] = static_cast<std::byte>(index >> (56 - 8 * i));
  return key;
}

}  // namespace dlfeed::formats::lmdb
