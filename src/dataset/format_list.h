#pragma once

#include <filesystem>

#include "formats/format.h"

namespace dlfeed {

/// The format that the content at `source` is in. Throws an Error that lists the formats.
const formats::Format& format_of(const formats::Source& source);

/// The format that a destination's name asks for. Throws an ArgumentError that lists the extensions.
const formats::Format& format_for_destination(const std::filesystem::path& path);

/// Whether dlfeed wrote the file or folder, in the format that its name ends in; or may have, if it is corrupt.
bool is_our_dataset(FileSystemPtr file_system, const std::filesystem::path& path);

}  // namespace dlfeed
