#pragma once

#include "image/jpeg/progressive_scans.h"

/// The index of a progressive file has the start of each line of each scan.
namespace dlfeed::image::jpeg {

/// The stored form of all `starts`. `file_checksum` ties it to its file.
Bytes seal(std::span<const ProgressiveScan> scans, const Header& header, std::uint64_t file_checksum, Scratch& scratch);

/// Sets the `starts` of all lines. False unless the index is intact, of this version, and made for this file.
bool unseal(Bytes sealed, std::uint64_t file_checksum, std::span<ProgressiveScan> scans);

}  // namespace dlfeed::image::jpeg
