#pragma once

#include <array>

#include "formats/format.h"

/// Zarr 2 and 3. A `Hierarchy` finds the arrays' JSON, `parse_array` makes a `Layout` of each, and an `Array` reads
/// boxes of it from a `ChunkStore`, whose chunks are files or lie in shards.
namespace dlfeed::formats::zarr {

extern const Format kFormat;

/// What `kFormat` opens with. It is apart from that, because a build may leave it out.
StoredPtr open_reader(const Source& source);

/// The files that make a folder a group or an array.
inline constexpr std::array<std::string_view, 3> kMetadataFiles = {"zarr.json", ".zgroup", ".zarray"};

/// Whether the source is one of those files, and so stands for its folder.
bool is_metadata_file(const Source& source);

}  // namespace dlfeed::formats::zarr
