#pragma once

#include <string_view>

#include "dlfeed/limits.h"
#include "formats/archive/member.h"
#include "io/file.h"

/// Zip files by position, which libarchive cannot do: it reads them from front to back. Faults are SampleErrors.
namespace dlfeed::formats::archive {

bool starts_like_zip(std::string_view start);
/// Empty if this is no zip file.
std::string_view first_name_in_zip(std::string_view start);

/// Reads the central directory alone. A member that is compressed in a rare way, or is a link, is marked as a stream.
Contents list_zip(const io::File& file);

/// Whether libarchive must read the file, because a member is a stream. If so, it first checks their windows.
bool needs_libarchive(const io::File& file, const Contents& contents, const Limits& limits);

/// These three serve any member that is not a stream, also those of a plain tar.
Member past_header(const io::File& file, Member member);
Bytes read_member(const io::File& file, const Member& member, const Limits& limits, Scratch& scratch);
Bytes read_start(const io::File& file, const Member& member, std::size_t most, Scratch& scratch);

}  // namespace dlfeed::formats::archive
