#include "io/inflater.h"

#include <zlib.h>

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::io {
namespace {

constexpr std::uint64_t kFirstRead = std::uint64_t{16} << 10;
constexpr std::uint64_t kLargestRead = std::uint64_t{1} << 20;
constexpr unsigned char kGzipFirstByte = 0x1F;

}  // namespace

Inflater::Inflater(const RandomAccessFile& file, Extent extent, Wrapping wrapping, const IoContext& io)
    : file_(file), io_(io), rest_(extent), wrapping_(wrapping), stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), wrapping == Wrapping::kGzip ? 16 + MAX_WBITS : -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

bool Inflater::has_input() {
  if (stream_->avail_in == 0 && rest_.size != 0) {
    input_.resize(std::min(std::clamp(2 * input_.size(), kFirstRead, kLargestRead), rest_.size));
    file_.read(rest_.offset, std::as_writable_bytes(std::span(input_)), io_);
    rest_ = {rest_.offset + input_.size(), rest_.size - input_.size()};
    stream_->next_in = input_.data();
    stream_->avail_in = static_cast<uInt>(input_.size());
  }
  return stream_->avail_in != 0;
}

std::size_t Inflater::read(std::span<std::byte> into) {
  stream_->next_out = reinterpret_cast<Bytef*>(into.data());
  stream_->avail_out = static_cast<uInt>(into.size());
  while (stream_->avail_out != 0 && !has_ended_) {
    has_input();
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) fail<SampleError>("The compressed data is truncated.");
    if (status != Z_OK && status != Z_STREAM_END)
      fail<SampleError>("The compressed data is corrupt: {}.",
                        stream_->msg != nullptr ? stream_->msg : "zlib gives no reason");
    if (status != Z_STREAM_END) continue;
    // A gzip file may be several, end to end.
    has_ended_ = wrapping_ != Wrapping::kGzip || !has_input() || *stream_->next_in != kGzipFirstByte;
    inflateReset(stream_.get());
  }
  return into.size() - stream_->avail_out;
}

}  // namespace dlfeed::io
