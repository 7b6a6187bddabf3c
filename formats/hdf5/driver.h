#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "chunks/chunked_array.h"
#include "formats/format.h"
#include "formats/hdf5/library.h"

/// The library reads through a file driver of ours, and so through the FileSystem. It then holds no descriptors and
/// takes no file locks, and we can see where it would read a chunk.
namespace dlfeed::formats::hdf5 {

/// An HDF5 file, with those that its links and virtual datasets have led to.
class Container {
 public:
  explicit Container(const Source& source)
      : file_system_(source.file_system), file_(source.file), files_{{file_->path(), file_}} {}

  const FileSystem& file_system() const { return *file_system_; }

  /// While this lives it holds the library's lock, and the library may open files of this container, and of no other.
  /// The library's C interface cannot pass a context to the driver, so the visit keeps `io` for its reads.
  class Visit {
   public:
    explicit Visit(Container& visited, const IoContext& context = kPlainIo);
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    Container& container;
    const IoContext& io;

   private:
    Lock lock_;
    const Visit* outer_;
  };

  /// Opens the container's own file, during a visit. A truncated one opens too, so that the affected fields can be
  /// named.
  Id open() { return open(file_->path()); }
  /// Opens any file, such as a source of a virtual array, during a visit. Only the container's own may be truncated.
  Id open(const std::string& name);

  /// The size that the opened file's header states, if the file is shorter than that.
  std::optional<std::uint64_t> size_before_truncation() const { return size_before_truncation_; }

  /// Called after each read of the library, until it is cleared. It may throw.
  std::function<void()> note_progress = [] {};

  /// Counts `chunks` more chunks of one of its files, and returns false if the total would outnumber the file's bytes.
  /// Any number of links can lead to one array.
  bool may_locate(const RandomAccessFile& file, std::uint64_t chunks);

  /// Opens the file, unless the container has it already.
  const FilePtr& file_named(const std::string& name);

 private:
  FileSystemPtr file_system_;
  FilePtr file_;
  std::map<std::string, FilePtr> files_;
  std::map<std::string, std::uint64_t> chunks_located_;
  std::optional<std::uint64_t> size_before_truncation_;
};

/// The file in which an open object lies.
FilePtr file_of(hid_t object);

/// Has the library read the chunk that starts at `corner`, and notes the read instead of making it. The library's own
/// queries take linear time, or give wrong addresses for some layouts. The place is unknown for a chunk that was never
/// written, and where the index is corrupt.
chunks::ChunkPlace locate_chunk(hid_t dataset, const hsize_t* corner);

}  // namespace dlfeed::formats::hdf5
