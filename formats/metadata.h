#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/format.h"

namespace dlfeed::formats {

/// What one of our own datasets says about itself, in any container.
struct Metadata {
  std::uint64_t samples = 0;
  Schema schema{};
  /// A checksum of all samples, in order.
  std::uint64_t content = 0;
  std::optional<ShardMark> shard{};
};

std::string to_json(const Metadata& metadata);

/// What is stored beside the JSON: 16 hexadecimal digits.
std::string checksum_text(std::string_view json);

/// Before the JSON is read. Throws SampleError.
void check_metadata_size(std::uint64_t bytes, const Limits& limits);

/// Throws a SampleError that gives the cause alone: damage, a newer version, or a limit.
Metadata parse_metadata(std::string_view json, std::string_view stored_checksum, const Limits& limits);

}  // namespace dlfeed::formats
