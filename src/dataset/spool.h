#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "io/files.h"
#include "io/output_file.h"

namespace dlfeed {

/// Packed samples that wait in a file for their turn, so that a source can be read in one order and stored in another.
class Spool {
 public:
  Spool(const std::filesystem::path& path, std::uint64_t turns) : path_(path), file_(path), extents_(turns) {}

  void put(std::uint64_t turn, Bytes packed) {
    file_.write(packed);
    extents_[turn] = {std::exchange(size_, size_ + packed.size()), packed.size()};
  }

  /// Gives the samples back in the order of their turns, and removes the file.
  void drain(const std::function<void(std::span<std::byte> packed)>& take) {
    file_.close();
    const FilePtr file = io::local_files()->open(path_);
    std::vector<std::byte> packed;
    for (const Extent& extent : extents_) {
      if (extent.size == 0) continue;
      packed.resize(extent.size);
      file->read(extent.offset, packed);
      take(packed);
    }
    std::filesystem::remove(path_);
  }

 private:
  std::filesystem::path path_;
  io::OutputFile file_;
  std::uint64_t size_ = 0;
  /// Where each turn's sample lies in the file. Empty for a sample that was skipped.
  std::vector<Extent> extents_;
};

}  // namespace dlfeed
