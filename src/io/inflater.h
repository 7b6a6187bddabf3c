#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "dlfeed/file_system.h"

struct z_stream_s;

namespace dlfeed::io {

/// Decompresses part of a file a piece at a time, which libdeflate cannot do.
class Inflater {
 public:
  enum class Wrapping : std::uint8_t { kNone, kGzip };

  /// `file` and `io` must outlive it.
  Inflater(const RandomAccessFile& file, Extent extent, Wrapping wrapping, const IoContext& io);
  ~Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  /// Fills less than all of `into` only at the end, by when gzip's checksums have been checked. Corruption is a
  /// SampleError.
  std::size_t read(std::span<std::byte> into);

 private:
  bool has_input();

  const RandomAccessFile& file_;
  const IoContext& io_;
  Extent rest_;
  Wrapping wrapping_;
  std::unique_ptr<z_stream_s> stream_;
  std::vector<unsigned char> input_;
  bool has_ended_ = false;
};

}  // namespace dlfeed::io
