#pragma once

#include <cstddef>
#include <cstdint>

#include "core/bytes.h"

namespace dlfeed::image {

/// What the markers before a JPEG's first scan say.
struct JpegMarkers {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Bytes exif{};
  /// From the first scan to the end of the file.
  Bytes scans{};

  /// Without one, the file may be cut.
  bool has_end_marker() const;
  /// Up to the end marker.
  std::uint64_t count_scans() const;
};

/// Throws SampleError for a header that is cut, and for the kinds of JPEG that are not supported.
JpegMarkers read_jpeg_markers(Bytes file);

[[noreturn]] void fail_on_cut_jpeg(Bytes file);

}  // namespace dlfeed::image
