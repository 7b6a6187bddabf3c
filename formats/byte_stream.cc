#include "formats/byte_stream.h"

#include <algorithm>
#include <utility>

#include "io/inflater.h"

namespace dlfeed::formats {
namespace {

class PlainStream final : public Stream {
 public:
  PlainStream(const RandomAccessFile& file, Extent extent, const IoContext& io)
      : file_(file), extent_(extent), io_(io) {}

  std::size_t read(std::span<std::byte> into) override {
    const std::uint64_t offset = extent_.offset + position_;
    into = into.first(skip(into.size()));
    file_.read(offset, into, io_);
    return into.size();
  }

  std::uint64_t skip(std::uint64_t bytes) override {
    bytes = std::min(bytes, extent_.size - position_);
    position_ += bytes;
    return bytes;
  }

  std::optional<Extent> extent() const override { return extent_; }

 private:
  const RandomAccessFile& file_;
  Extent extent_;
  const IoContext& io_;
  std::uint64_t position_ = 0;
};

/// libarchive could unpack gzip too, but does not check its checksums.
class GzipStream final : public Stream {
 public:
  GzipStream(const RandomAccessFile& file, Extent extent, const IoContext& io)
      : inflater_(file, extent, io::Inflater::Wrapping::kGzip, io) {}

  std::size_t read(std::span<std::byte> into) override { return inflater_.read(into); }

 private:
  io::Inflater inflater_;
};

}  // namespace

std::unique_ptr<Stream> plain_stream(const RandomAccessFile& file, Extent extent, const IoContext& io) {
  return std::make_unique<PlainStream>(file, extent, io);
}

std::unique_ptr<Stream> gzip_stream(const RandomAccessFile& file, Extent extent, const IoContext& io) {
  return std::make_unique<GzipStream>(file, extent, io);
}

Bytes BufferedStream::peek() {
  if (used_ == piece_.size()) {
    piece_start_ += std::exchange(used_, 0);
    piece_.resize(next_size_);
    piece_.resize(stream_->read(piece_));
    next_size_ = std::min(2 * next_size_, kLargestPiece);
  }
  return Bytes(piece_).subspan(used_);
}

void BufferedStream::seek(std::uint64_t position) {
  used_ = std::clamp(position, piece_start_, piece_start_ + piece_.size()) - piece_start_;
}

std::uint64_t BufferedStream::skip(std::uint64_t bytes) {
  if (used_ != piece_.size()) return 0;
  const std::uint64_t skipped = stream_->skip(bytes);
  if (skipped == 0) return 0;
  piece_start_ += std::exchange(used_, 0) + skipped;
  piece_.clear();
  next_size_ = kFirstPiece;
  return skipped;
}

}  // namespace dlfeed::formats
