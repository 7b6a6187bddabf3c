#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/format.h"

namespace dlfeed::formats::manifest {

/// Whether a file that starts so is text.
bool is_text(std::string_view start);

/// Up to `most_bytes` of the file, without a byte order mark. Text in UTF-16, or in the encoding that the user names,
/// becomes UTF-8. Any other stays as it is, because a path need not be UTF-8. It stops inside a line that is far too
/// long, which RowReader then refuses.
std::string read_text(const Source& source, std::uint64_t most_bytes);

/// Whether `read_text` takes the file for UTF-16 with no byte order mark to say so.
bool is_unmarked_utf16(const Source& source);

}  // namespace dlfeed::formats::manifest
