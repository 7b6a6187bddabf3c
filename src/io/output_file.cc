#include "io/output_file.h"

#include <cerrno>
#include <utility>

#include "core/fail.h"

namespace dlfeed::io {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbxe"), std::fclose) {
  if (!file_) fail_to_write();
}

void OutputFile::write(Bytes bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_to_write();
}

void OutputFile::close() {
  if (std::fclose(file_.release()) != 0) fail_to_write();
}

void OutputFile::fail_to_write() const { fail<IoError>("Cannot write {}: {}.", path_.string(), system_message(errno)); }

}  // namespace dlfeed::io
