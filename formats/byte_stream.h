#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/file.h"

namespace dlfeed::formats {

/// Bytes that are read from front to back, by one thread. Damage is a SampleError.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Fills less than all of `into` only at the end.
  virtual std::size_t read(std::span<std::byte> into) = 0;
  /// Returns how many it has passed over. A stream that would have to read them passes none.
  virtual std::uint64_t skip(std::uint64_t /*bytes*/) { return 0; }
  /// Where all of it lies in the file, if it lies there as it is.
  virtual std::optional<io::Extent> extent() const { return std::nullopt; }
};

/// A part of a file, as it is.
std::unique_ptr<Stream> plain_stream(io::File file, io::Extent extent);
std::unique_ptr<Stream> gzip_stream(io::File file, io::Extent extent);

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
  std::optional<io::Extent> extent() const { return stream_->extent(); }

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
