#pragma once

#include <filesystem>
#include <vector>

#include "dlfeed/convert.h"
#include "formats/format.h"

/// A sharded conversion makes a folder of datasets: `train.lmdb/shard-00003-of-00008.lmdb`.
namespace dlfeed {

/// Where a shard goes. Throws if `destination` is there and is not a folder of shards.
std::filesystem::path shard_destination(const std::filesystem::path& destination, const Shard& shard);

/// The shards in a folder that a sharded conversion has made. Empty for any other path.
std::vector<std::filesystem::path> shards_in(const FileSystem& file_system, const std::filesystem::path& path);

/// One opened source.
struct Part {
  std::filesystem::path path;
  formats::StoredPtr dataset;
};

/// Puts the shards of each conversion together and in order, where its first one stood. Throws an Error that names any
/// that is missing, repeated or foreign.
std::vector<Part> gather_shards(const std::vector<Part>& parts);

}  // namespace dlfeed
