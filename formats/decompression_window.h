#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/bytes.h"
#include "dlfeed/limits.h"

namespace dlfeed::formats {

inline constexpr std::string_view kXzMagic = "\xFD\x37zXZ";

/// The decompressors that take as much memory as the start of their input asks for. libarchive cannot bound that.
enum class Packing : std::uint8_t { kXz, kLzmaInZip, kPpmdInZip };

/// Throws SampleError if the window is over the limit. Corruption is left for the decompressor to find.
void check_window(Packing packing, Bytes start, const Limits& limits);

}  // namespace dlfeed::formats
