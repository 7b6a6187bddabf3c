#pragma once

#include <map>
#include <mutex>

#include "chunks/cached_blocks.h"
#include "core/per_process.h"
#include "formats/format.h"
#include "formats/zarr/layout.h"

namespace dlfeed::formats::zarr {

/// The stored bytes of an array's chunks, each of which is a file or a part of a shard. Safe from many threads.
class ChunkStore {
 public:
  /// `folder` is the array's. `root_file` tells a store that is gone from chunks that were never written. The
  /// references must outlive it.
  ChunkStore(const Source& source, std::filesystem::path folder, const std::string& root_file, const Layout& layout)
      : source_(source), folder_(std::move(folder)), root_file_(root_file), layout_(layout) {}

  /// Empty for a chunk that was never written.
  std::optional<Bytes> read(const Shape& coordinates, Scratch& scratch, ReadContext& context) const;
  void add_request(const Shape& coordinates, const IoContext& io, ReadRequests& requests) const;
  /// The file that has the chunk.
  std::string path_of(const Shape& coordinates) const;

 private:
  struct InShard {
    const RandomAccessFile* file;
    Extent extent;
  };

  /// They stay open, because the read-ahead keeps pointers to them. One that is missing is null.
  struct OpenShards {
    std::mutex mutex;  // Guards `by_number`, and is not held while a file is opened.
    std::map<std::uint64_t, FilePtr> by_number;
  };

  WholeFile file_of(const Shape& coordinates) const {
    return {source_.file_system.get(), path_of(coordinates), source_.limits.sample_bytes};
  }
  /// Rethrows the IoError that is being handled, unless it says that the store has no such file.
  void accept_if_missing(const IoError& error) const;
  const RandomAccessFile* open_shard(std::uint64_t number, const Shape& coordinates) const;
  std::vector<std::byte> read_index(const RandomAccessFile& shard, const Layout::Sharding& sharding,
                                    const IoContext& io) const;
  std::optional<InShard> find_in_shard(const Shape& coordinates, const Layout::Sharding& sharding,
                                       const IoContext& io) const;

  const Source& source_;
  std::filesystem::path folder_;
  const std::string& root_file_;
  const Layout& layout_;
  PerProcess<OpenShards> shards_;
  /// By the shards' numbers.
  chunks::CachedBlocks indexes_;
};

}  // namespace dlfeed::formats::zarr
