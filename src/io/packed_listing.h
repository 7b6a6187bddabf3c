#pragma once

#include <string>
#include <string_view>

#include "dlfeed/file_system.h"

/// A folder's listing as one string, as the cache and an index keep it: each name stands behind a letter for its type,
/// and before a zero.

namespace dlfeed::io {

void append_to_listing(std::string& listing, std::string_view name, FileType type);

/// Whether it is well formed, and names nothing outside its folder. A checksum does not stop an attacker.
bool is_sound_listing(std::string_view listing);

/// Calls `visit` for the entries. Returns false if that stops it, or at an entry that is malformed.
bool visit_listing(std::string_view listing, const FileSystem::VisitEntry& visit);

}  // namespace dlfeed::io
