#pragma once

#include <optional>

#include "dlfeed/stats.h"
#include "image/codec.h"
#include "image/jpeg/kernels.h"

namespace dlfeed::image::jpeg {

/// Does what a Codec does, with the pixels of libjpeg-turbo. It finds no file bad: it declines, and leaves the verdict
/// to libjpeg. By then the sink may have had some rows, which are right.
std::optional<Pixels> decode(const DecodeJob& job, const Kernels& kernels);

struct Survey {
  /// Then libjpeg decodes it too.
  bool is_accepted = false;
  /// To store beside it. Empty also where it would not be a small share of the file.
  Bytes seek_index{};
};

/// Scans a file. The result is the same on every CPU.
Survey survey(Bytes file, Scratch& scratch);

/// How this thread's JPEGs have been decoded. The caller may reset it.
JpegStats& thread_stats();

}  // namespace dlfeed::image::jpeg
