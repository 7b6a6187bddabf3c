#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "io/file_set.h"

namespace dlfeed::io {

/// One read that is going to be made: of an extent of a file, or of a whole file of a set.
struct ReadRequest {
  const File* file = nullptr;
  const FileSet* set = nullptr;
  /// In a set, the offset is the file's number, and the size is unknown.
  Extent extent{};
  std::string_view name{};

  const void* owner() const { return file != nullptr ? file->identity() : set->identity(); }
};

/// The reads that some samples will need. They are only hints: a read that is not listed is made all the same. The
/// files and names must outlive it.
class ReadRequests {
 public:
  /// Makes `add` ignore extents that are larger than this.
  void set_largest(std::uint64_t bytes) { largest_ = bytes; }

  /// An extent that is too large, or does not lie in the file, is left for the read to report.
  void add(const File& file, Extent extent) {
    if (extent.size != 0 && extent.size <= largest_ && fits(extent.offset, extent.size, file.size()))
      requests_.push_back({.file = &file, .extent = extent});
  }
  void add(const FileSet& set, std::uint64_t number, std::string_view name) {
    requests_.push_back({.set = &set, .extent = {number, 0}, .name = name});
  }

  /// The requests sorted by file and offset, with those joined that have only a small gap between them.
  std::vector<ReadRequest> merged() &&;

 private:
  std::vector<ReadRequest> requests_;
  std::uint64_t largest_ = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace dlfeed::io
