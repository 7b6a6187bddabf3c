#pragma once

#include <string_view>

#include "dlfeed/limits.h"
#include "formats/archive_member.h"
#include "io/file.h"

/// Zip files by position, which libarchive cannot do: it reads them from front to back. Faults are SampleErrors.
namespace dlfeed::formats {

bool starts_like_zip(std::string_view start);
/// Empty if this is no zip file.
std::string_view first_name_in_zip(std::string_view start);

/// Reads the central directory, and the targets of any links.
Contents list_zip(const io::File& file);

/// Throws the SampleError that says why, unless the member `is_readable`.
void check_readable(const Member& member);

/// These three serve any member that is not a stream, also those of a plain tar.
Member past_header(const io::File& file, Member member);
Bytes read_member(const io::File& file, const Member& member, const Limits& limits, Scratch& scratch);
Bytes read_start(const io::File& file, const Member& member, std::size_t most, Scratch& scratch);

}  // namespace dlfeed::formats
