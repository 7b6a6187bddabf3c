#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "io/file.h"

struct z_stream_s;

namespace dlfeed::io {

/// Decompresses part of a file a piece at a time, which libdeflate cannot do.
class Inflater {
 public:
  enum class Wrapping : std::uint8_t { kNone, kGzip };

  Inflater(File file, Extent extent, Wrapping wrapping);
  ~Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  /// Fills less than all of `into` only at the end, by when gzip's checksums have been checked. Damage is a
  /// SampleError.
  std::size_t read(std::span<std::byte> into);

 private:
  bool has_input();

  File file_;
  Extent rest_;
  Wrapping wrapping_;
  std::unique_ptr<z_stream_s> stream_;
  std::vector<unsigned char> input_;
  bool has_ended_ = false;
};

}  // namespace dlfeed::io
