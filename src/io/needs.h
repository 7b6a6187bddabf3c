#pragma once

#include <string_view>
#include <vector>

#include "io/file.h"
#include "io/file_set.h"

namespace dlfeed::io {

/// One read that is going to be made: of an extent of a file, or of a whole file of a set.
struct Need {
  const File* file = nullptr;
  const FileSet* set = nullptr;
  /// In a set, the offset is the file's number, and the size is unknown.
  Extent extent{};
  std::string_view name{};

  const void* owner() const { return file != nullptr ? file->identity() : set->identity(); }
};

/// What reading some samples will take. It is only advice: a read that is not in it is made all the same. The files and
/// names must outlive it.
class Needs {
 public:
  /// An extent that does not lie in the file is left for the read to report.
  void add(const File& file, Extent extent) {
    if (extent.size != 0 && fits(extent.offset, extent.size, file.size()))
      needs_.push_back({.file = &file, .extent = extent});
  }
  void add(const FileSet& set, std::uint64_t number, std::string_view name) {
    needs_.push_back({.set = &set, .extent = {number, 0}, .name = name});
  }

  /// In the order of owners and offsets, with neighbours joined where little lies between them.
  std::vector<Need> merged() &&;

 private:
  std::vector<Need> needs_;
};

}  // namespace dlfeed::io
