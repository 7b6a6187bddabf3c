#pragma once

#include <limits>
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
  /// For the extents that are added from now on.
  void set_largest(std::uint64_t bytes) { largest_ = bytes; }

  /// An extent that is too large, or does not lie in the file, is left for the read to report.
  void add(const File& file, Extent extent) {
    if (extent.size != 0 && extent.size <= largest_ && fits(extent.offset, extent.size, file.size()))
      needs_.push_back({.file = &file, .extent = extent});
  }
  void add(const FileSet& set, std::uint64_t number, std::string_view name) {
    needs_.push_back({.set = &set, .extent = {number, 0}, .name = name});
  }

  /// In the order of owners and offsets, with neighbours joined where little lies between them.
  std::vector<Need> merged() &&;

 private:
  std::vector<Need> needs_;
  std::uint64_t largest_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace dlfeed::io
