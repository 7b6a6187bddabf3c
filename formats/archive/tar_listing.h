#pragma once

#include "formats/archive/tar.h"
#include "formats/format.h"

namespace dlfeed::formats::archive {

/// What a pass through all of a tar's headers finds.
struct TarListing {
  Contents contents{};
  TarCursor::Nesting nesting = TarCursor::Nesting::kFlat;
  /// As `TarCursor::corruption` gives it.
  std::vector<std::string> corruption{};
  bool is_from_index = false;
};

/// From the source's index if that has it, and else by a pass through the tar, which the index then keeps.
TarListing list_tar(const Source& source);

/// The block that a member's `header_checksum` covers.
Extent header_of(const Member& member);

/// Throws IoError if an index has given the member, and the tar has another header there.
void check_header(const RandomAccessFile& file, const Member& member, Scratch& scratch, const IoContext& io);

}  // namespace dlfeed::formats::archive
