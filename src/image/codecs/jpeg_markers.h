#pragma once

#include <cstddef>
#include <cstdint>

#include "core/bytes.h"

namespace dlfeed::image {

/// What the markers before a JPEG's first scan say.
struct JpegMarkers {
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// Otherwise it is progressive or arithmetic.
  bool is_sequential_huffman = false;
  Bytes exif{};
  /// The bytes from the first scan to the end of the file.
  Bytes scans{};

  /// A file without an end marker may be truncated.
  bool has_end_marker() const;
  /// Counts the scans before the end marker.
  std::uint64_t count_scans() const;
};

/// Throws SampleError for a header that is truncated, and for the kinds of JPEG that are not supported.
JpegMarkers read_jpeg_markers(Bytes file);

[[noreturn]] void fail_on_truncated_jpeg(Bytes file);

}  // namespace dlfeed::image
