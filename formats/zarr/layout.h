#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "formats/npy_header.h"
#include "formats/zarr/codecs.h"

namespace dlfeed::formats::zarr {

/// What an array's metadata says, in either version. A scalar has the shape (1,) here.
struct Layout {
  /// Many chunks in one file, with an index of where they lie.
  struct Sharding {
    Shape shape;
    ByteCodecs index_codecs{};
    bool has_index_first = false;
  };

  /// The name of the file of a chunk or a shard, by its place in their grid.
  std::string file_name(const Shape& coordinates) const;
  /// The type of all of it, or of one of its rows.
  Field type(bool of_whole) const;
  /// For people: "chunks of (1, 64, 64), zstd".
  std::string storage() const;

  Shape shape{};
  bool is_scalar = false;
  /// Only its members that describe an element are set.
  NpyHeader element{};
  /// Set where each element is a string of any length: text or bytes.
  std::optional<Kind> string_kind{};
  /// One element as it would be stored, or the string.
  std::vector<std::byte> fill_value{};

  Shape chunk{};
  /// In bytes, of a decoded chunk, whose axes may be stored in any order.
  Shape chunk_strides{};
  ByteCodecs codecs{};
  std::optional<Sharding> sharding{};
  /// What a file's name starts with, and what stands between its numbers.
  std::string name_prefix{};
  std::string separator = ".";
};

/// Throws a SampleError that names what cannot be read.
Layout parse_array(const nlohmann::json& metadata, const Limits& limits);

}  // namespace dlfeed::formats::zarr
