#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "io/file.h"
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

  /// Gives them back by their turns, and removes the file.
  void drain(const std::function<void(std::span<std::byte> packed)>& take) {
    file_.close();
    const io::File file(path_);
    std::vector<std::byte> packed;
    for (const io::Extent& extent : extents_) {
      if (extent.size == 0) continue;
      packed.resize(extent.size);
      file.read(extent.offset, packed);
      take(packed);
    }
    std::filesystem::remove(path_);
  }

 private:
  std::filesystem::path path_;
  io::OutputFile file_;
  std::uint64_t size_ = 0;
  /// Empty for a sample that was skipped.
  std::vector<io::Extent> extents_;
};

}  // namespace dlfeed
