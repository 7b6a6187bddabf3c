#pragma once

#include <mutex>
#include <optional>

#include "core/per_process.h"
#include "formats/archive/cursor.h"
#include "formats/format.h"
#include "io/cached_blocks.h"

namespace dlfeed::formats::archive {

/// The files in a tar or zip file, safe from many threads. Those of a zip file or a plain tar are read by position. A
/// compressed tar is a stream: going back in it means starting again.
class Archive {
 public:
  /// `source` must outlive it.
  explicit Archive(const Source& source);

  std::size_t size() const { return contents_.members.size(); }
  /// With no `./` or `/` in front.
  std::string_view name(std::size_t member) const;
  const Member& member(std::size_t number) const { return contents_.members[number]; }
  bool is_stream() const { return is_stream_; }

  Bytes read(std::size_t member, Scratch& scratch) const;

  void add_needs(std::size_t member, io::Needs& needs) const;

 private:
  struct Stream {
    std::mutex mutex;  // Guards the cursor.
    std::optional<Cursor> cursor;
  };

  Bytes read_from_stream(std::uint64_t entry, Scratch& scratch) const;
  void keep_if_sound(Cursor& cursor) const;

  const Source& source_;
  Contents contents_;
  bool is_stream_ = false;
  std::uint64_t last_entry_ = 0;
  PerProcess<Stream> stream_;
  /// Entries that the stream has passed on its way to another, for the threads that are a little behind.
  io::CachedBlocks passed_;
};

}  // namespace dlfeed::formats::archive
