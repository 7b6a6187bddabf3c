#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "chunks/chunked_array.h"
#include "formats/hdf5/library.h"
#include "io/file.h"

/// The library reads through a file driver of ours, and so through `io::File`. It then holds no descriptors and takes
/// no file locks, and we can see where it would read a chunk.
namespace dlfeed::formats::hdf5 {

/// An HDF5 file, with those that its links and virtual datasets have led to.
class Container {
 public:
  explicit Container(const io::File& file) : file_(file), files_{{file.path(), file}} {}

  /// The library may open files of this container, and of no other, while this lives.
  class Visit {
   public:
    explicit Visit(Container& container);
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    Lock lock_;
    Container* outer_;
  };

  /// During a visit. A file that is cut opens too, so that the fields that have suffered can be named.
  Id open() { return open(file_.path()); }
  /// During a visit: any file, such as a source of a virtual array. Only the container's own may be cut.
  Id open(const std::string& name);

  /// What the header of a file that has been opened says, if the file is shorter than that.
  std::optional<std::uint64_t> size_before_cut() const { return size_before_cut_; }

  /// Called after each read of the library, until it is cleared. It may throw.
  std::function<void()> note_progress = [] {};

  /// Books that many chunks of one of its files, unless all together would outnumber the file's bytes: any number of
  /// links can lead to one array.
  bool may_locate(const io::File& file, std::uint64_t chunks);

  /// For the driver.
  const io::File& file_named(const std::string& name);

 private:
  io::File file_;
  std::map<std::string, io::File> files_;
  std::map<std::string, std::uint64_t> chunks_located_;
  std::optional<std::uint64_t> size_before_cut_;
};

/// The file in which an open object lies.
io::File file_of(hid_t object);

/// Has the library read the chunk that starts at `corner`, and notes the read instead of making it. The library's own
/// queries take linear time, or give wrong addresses for some layouts. The place is unknown for a chunk that was never
/// written, and where the index is damaged.
chunks::ChunkPlace locate_chunk(hid_t dataset, const hsize_t* corner);

}  // namespace dlfeed::formats::hdf5
