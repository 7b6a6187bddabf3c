#pragma once

#include <mutex>
#include <optional>

#include "chunks/cached_blocks.h"
#include "core/per_process.h"
#include "formats/archive/file_names.h"
#include "formats/archive/tar.h"
#include "formats/format.h"

namespace dlfeed::formats::archive {

/// The files in a tar or zip file, safe from many threads. Those of a zip file or a plain tar are read by position. A
/// compressed tar is a stream: going back in it means starting again.
class Archive {
 public:
  /// `source` must outlive it. It warns of links that lead nowhere, and of signs that files are lost.
  Archive(const Source& source, Warnings& warnings);

  std::size_t size() const { return contents_.members.size(); }
  /// The member's path, with no `./` or `/` in front.
  std::string_view name(std::size_t member) const { return from_root(contents_.names[member]); }
  const Member& member(std::size_t number) const { return contents_.members[number]; }
  bool is_stream() const { return is_stream_; }
  /// Whether samples keep the archive's own order, and count as one block. A stream needs that. A zip file with links
  /// or rare methods does not, but loader states that were saved for one depend on it.
  bool keeps_stored_order() const { return is_stream_ || is_unusual_zip_; }

  /// A member's bytes, decompressed where its name ends in `.gz`.
  Bytes read(std::size_t member, Scratch& scratch, const IoContext& io) const;

  void add_requests(std::size_t member, ReadRequests& requests) const;

 private:
  struct SharedCursor {
    std::mutex mutex;  // Guards the other members.
    /// The context of the thread that holds the mutex, with which the cursor reads.
    IoContext io;
    std::optional<TarCursor> cursor;
  };

  void list_zip_file();
  void list_tar_file(Warnings& warnings);
  Bytes read_from_stream(std::uint64_t entry, Scratch& scratch, const IoContext& io) const;
  void keep_if_sound(TarCursor& cursor) const;

  const Source& source_;
  Contents contents_;
  TarCursor::Nesting nesting_ = TarCursor::Nesting::kFlat;
  bool is_stream_ = false;
  bool is_unusual_zip_ = false;
  std::uint64_t last_entry_ = 0;
  PerProcess<SharedCursor> stream_;
  /// Entries that the stream has passed on its way to another, for the threads that are a little behind.
  chunks::CachedBlocks passed_;
};

}  // namespace dlfeed::formats::archive
