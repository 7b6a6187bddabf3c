#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/bytes.h"
#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// What opening a source has read and listed, so that the next opening need not. It knows no format.
struct SourceIndex {
  struct File {
    /// What its path has after the source's: nothing, or "/data.mdb".
    std::string name{};
    FileInfo info{};
    /// The bytes that were read, by their offsets.
    std::map<std::uint64_t, std::string> ranges{};
    /// What a format has made of bytes that are too many to keep, such as the list of a tar's members. Or empty.
    std::string scan{};
  };
  struct Listing {
    /// The folder's `FileInfo::version`.
    std::uint64_t version = 0;
    /// As `packed_listing.h` has them.
    std::string names{};
  };

  std::string pack() const;
  /// Empty if the bytes are corrupt, or of a later version.
  static std::optional<SourceIndex> unpack(Bytes packed, const Limits& limits);

  /// A hash of the source's path, which tells a copy of it from the original.
  std::uint64_t location = 0;
  std::optional<File> file{};
  /// By what their paths have after the source's.
  std::map<std::string, Listing> folders{};
};

}  // namespace dlfeed::io
