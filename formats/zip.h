#pragma once

#include <string_view>

#include "core/bytes.h"
#include "dlfeed/file_system.h"
#include "dlfeed/limits.h"
#include "formats/archive_member.h"

/// Zip files by position, which libarchive cannot do: it reads them from front to back. Faults are SampleErrors.
namespace dlfeed::formats {

bool starts_like_zip(std::string_view start);
/// The name of the first member of a zip file that starts so. Empty if it is no zip file.
std::string_view first_name_in_zip(std::string_view start);

/// Reads the central directory, and the targets of any links.
Contents list_zip(const RandomAccessFile& file);

/// Throws the SampleError that says why, unless the member `is_readable`.
void check_readable(const Member& member);

// The functions below take any member that is not in a stream, also those of a plain tar.

/// The member with the offset of its bytes, in place of that of its local header.
Member past_header(const RandomAccessFile& file, Member member, const IoContext& io = {});
/// The member's content, decompressed and checked.
Bytes read_member(const RandomAccessFile& file, const Member& member, const Limits& limits, Scratch& scratch,
                  const IoContext& io);
/// Up to `most` bytes of the member's content, unchecked.
Bytes read_start(const RandomAccessFile& file, const Member& member, std::size_t most, Scratch& scratch);

}  // namespace dlfeed::formats
