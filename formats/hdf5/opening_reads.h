#pragma once

#include "formats/format.h"

/// The index of a file's chunks lies in small blocks among the data, and the library finds them one after another. So a
/// large file of ours says where they all are, and a remote store is asked for them at once. It is only a hint.
namespace dlfeed::formats::hdf5 {

/// The extents that opening the finished file reads, as text: "offset+size", with spaces between.
std::string list_opening_reads(const std::filesystem::path& path, const Limits& limits);

/// It passes over whatever is malformed.
void prefetch_opening_reads(const RandomAccessFile& file, std::string_view list);

}  // namespace dlfeed::formats::hdf5
