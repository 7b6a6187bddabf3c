#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats {

/// Numbered files that are each read whole, as one value. Each gives the bytes that it had when this process first read
/// it, or an error. Safe from many threads, and after a fork.
class FileList {
 public:
  /// Each name is absolute, or relative to `folder`. `source` must outlive the list.
  FileList(const Source& source, const std::filesystem::path& folder, StringList names)
      : source_(source), prefix_(folder / ""), names_(std::move(names)), versions_(names_.size()) {}

  const StringList& names() const { return names_; }

  WholeFile operator[](std::size_t number) const { return file(number, {}); }

  Bytes read(std::size_t number, Scratch& scratch, const IoContext& io) const {
    // The path's memory is reused, so that reading a sample allocates nothing.
    thread_local std::string spare;
    WholeFile whole = file(number, std::move(spare));
    const Bytes bytes = whole.read(scratch, io);
    spare = std::move(whole.path);
    return bytes;
  }

 private:
  /// The file's path is written into `buffer`.
  WholeFile file(std::size_t number, std::string buffer) const {
    const std::string_view name = names_[number];
    buffer.assign(name.starts_with('/') ? "" : std::string_view(prefix_)).append(name);
    return {source_.file_system.get(), std::move(buffer), source_.limits.sample_bytes, &versions_[number]};
  }

  const Source& source_;
  std::string prefix_;
  StringList names_;
  mutable std::vector<std::atomic<std::uint64_t>> versions_;
};

}  // namespace dlfeed::formats
