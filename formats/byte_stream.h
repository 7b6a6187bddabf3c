#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/file_system.h"

namespace dlfeed::formats {

/// Bytes that are read from front to back, by one thread. Corruption is a SampleError.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Fills less than all of `into` only at the end.
  virtual std::size_t read(std::span<std::byte> into) = 0;
  /// Skips ahead, and returns how many bytes it has skipped. A stream that would have to read them skips none.
  virtual std::uint64_t skip(std::uint64_t /*bytes*/) { return 0; }
  /// Where the stream's bytes lie in the file, if they are stored there uncompressed.
  virtual std::optional<Extent> extent() const { return std::nullopt; }
};

/// Streams of a part of a file, as it is or decompressed. `file` and `io` must outlive them.
std::unique_ptr<Stream> plain_stream(const RandomAccessFile& file, Extent extent, const IoContext& io);
std::unique_ptr<Stream> gzip_stream(const RandomAccessFile& file, Extent extent, const IoContext& io);

/// A stream in pieces whose sizes are multiples of a tar's block, which can step back within the latest piece.
class BufferedStream {
 public:
  explicit BufferedStream(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  /// The bytes from `position` to the end of their piece. Empty at the end. They stay valid until the next piece.
  Bytes peek();
  /// `position` lies in the latest piece, or just after it.
  void seek(std::uint64_t position);
  std::uint64_t skip(std::uint64_t bytes);

  std::uint64_t position() const { return piece_start_ + used_; }
  std::optional<Extent> extent() const { return stream_->extent(); }

 private:
  // Listing a plain tar needs only its headers, so pieces start small after each skip.
  static constexpr std::size_t kFirstPiece = std::size_t{4} << 10;
  static constexpr std::size_t kLargestPiece = std::size_t{1} << 20;

  std::unique_ptr<Stream> stream_;
  std::vector<std::byte> piece_;
  std::uint64_t piece_start_ = 0;
  std::size_t used_ = 0;
  std::size_t next_size_ = kFirstPiece;
};

}  // namespace dlfeed::formats
