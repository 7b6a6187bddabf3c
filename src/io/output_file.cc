#include "io/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/fail.h"

namespace dlfeed::io {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (!descriptor_) fail_to("write", path_.native(), errno);
}

void OutputFile::write(Bytes bytes) {
  constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
  if (buffer_.size() + bytes.size() > kBufferBytes) {
    write_through(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > kBufferBytes) return write_through(bytes);
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void OutputFile::close() {
  write_through(std::exchange(buffer_, {}));
  // A network file system may report a failed write only now.
  if (::close(descriptor_.release()) != 0) fail_to("write", path_.native(), errno);
}

void OutputFile::write_through(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_.get(), bytes.data(), bytes.size()));
    if (count < 0) fail_to("write", path_.native(), errno);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace dlfeed::io
