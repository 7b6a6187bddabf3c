#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/checksum.h"
#include "core/repacked_images.h"
#include "formats/format.h"

namespace dlfeed::formats {

/// What one of our own datasets says about itself, in any container.
struct Metadata {
  std::uint64_t samples = 0;
  Schema schema{};
  /// The chain of the samples' checksums, each of which is the chain of `identity_of` its values. A loader's state
  /// knows its dataset by this, so it must not depend on the container, the compression or an aid to speed.
  std::uint64_t content = 0;
  /// For LMDB, the chain of the records' seals, which depends on how they are stored.
  std::uint64_t seals = 0;
  std::optional<ShardMark> shard{};
  /// For writing. Readers of the first version of the format cannot decode tiles.
  bool has_tiles = false;
};

/// The base of the readers of our own datasets.
class ConvertedDataset : public StoredDataset {
 public:
  ConvertedDataset(const Source& from, Metadata metadata)
      : StoredDataset(from), samples_(metadata.samples), content_(metadata.content) {
    schema_ = std::move(metadata.schema);
    traits_ = {.shard = metadata.shard, .is_wholly_hashed = true};
  }

  std::uint64_t size() const final { return samples_; }
  std::uint64_t fingerprint() const final { return content_; }
  Blocks blocks() const final { return plain_blocks(size(), source().file->size()); }

 private:
  std::string key_at(std::uint64_t index, const IoContext& io) const final;
  virtual std::string stored_key(ReadContext& context) const = 0;

  std::uint64_t samples_;
  std::uint64_t content_;
};

inline std::uint64_t checksum_of(const Value& value) {
  const std::size_t rank = value.kind() == Kind::kArray ? value.shape().size() : 0;
  return checksum(value.data(), checksum(std::as_bytes(std::span(value.shape().begin(), rank))));
}

/// The value's checksum, or for a repacked image that of its original.
inline std::uint64_t identity_of(const Value& value) {
  const auto original = value.kind() == Kind::kImage ? original_checksum_of(value.data()) : std::nullopt;
  return original ? *original : checksum_of(value);
}

inline bool is_tiled_image(const Value& value) { return value.kind() == Kind::kImage && is_tiled(value.data()); }

std::string to_json(const Metadata& metadata);

/// What is stored beside the JSON: 16 hexadecimal digits.
std::string checksum_text(std::string_view json);

/// Throws SampleError if metadata of this size is over the limits. Call it before reading the JSON.
void check_metadata_size(std::uint64_t bytes, const Limits& limits);

/// Parses the JSON. Throws a SampleError that gives the cause alone: corruption, a newer version, or a limit.
Metadata parse_metadata(std::string_view json, std::string_view stored_checksum, const Limits& limits);

}  // namespace dlfeed::formats
