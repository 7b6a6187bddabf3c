#pragma once

#include "formats/format.h"

/// Apache Arrow's IPC formats: the stream, and the file, which is Feather's second version. `layout` finds each record
/// batch's buffers at opening, and `reader` reads parts of them as `src/tables/arrow_column.h` asks.
namespace dlfeed::formats::arrow {

inline constexpr std::string_view kFileMagic = "ARROW1";
/// Comes before the length of each message.
inline constexpr std::string_view kMessageMarker = "\xFF\xFF\xFF\xFF";

extern const Format kFormat;

/// What `kFormat` opens with. It is apart from that, because a build may leave it out.
StoredPtr open_reader(const Source& source);

}  // namespace dlfeed::formats::arrow
