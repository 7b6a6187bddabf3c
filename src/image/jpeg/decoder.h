#pragma once

#include <optional>

#include "image/codec.h"
#include "image/jpeg/kernels.h"

namespace dlfeed::image::jpeg {

/// On a smaller file, such as one of 32×32 pixels, libjpeg is done before we have built our tables.
inline constexpr std::size_t kFewestBytes = 1200;

/// Decodes as `Codec::decode` does, to the pixels of libjpeg-turbo. It never reports a file as bad: it returns nothing,
/// and leaves the verdict to libjpeg. By then the sink may have had some rows, which are right.
std::optional<Pixels> decode(const DecodeJob& job, const Kernels& kernels);

struct Survey {
  /// Whether our decoder accepts the file. If so, libjpeg decodes it too.
  bool is_accepted = false;
  /// Whether it is progressive or has restart markers, and so would decode faster as a plain baseline file.
  bool has_faster_form = false;
  /// The index to store beside the file. It is empty also where it would not be a small share of the file.
  Bytes seek_index{};
};

/// Scans a file. The result is the same on every CPU.
Survey survey(Bytes file, Scratch& scratch, const Limits& limits = {});

struct Accepted {
  Size size;
  int channels;
  /// A sealed index, for `SeekAids::stored_index`.
  Bytes seek_index;
  bool was_remembered;
};

/// Empty unless our decoder accepts the file, which is then whole and has no error for libjpeg. A file that `memory`
/// knows was accepted before, and is not scanned again.
std::optional<Accepted> accept(Bytes file, std::uint64_t file_checksum, const detail::SeekMemory& memory,
                               Scratch& scratch);

}  // namespace dlfeed::image::jpeg
