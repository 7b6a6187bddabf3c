#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

#include "io/descriptor.h"

namespace dlfeed::io {

/// A hidden place beside a destination, in which its next content is made, so that it appears whole or not at all. What
/// a killed process leaves there is removed by the next stage for the same destination.
class Stage {
 public:
  /// `destination` is absolute, and has no slash at its end.
  explicit Stage(std::filesystem::path destination);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Where to make the file, or the folder of files. It does not exist yet.
  std::filesystem::path draft() const { return folder_ / destination_.filename(); }

  /// For a file that is needed only while the draft is made.
  std::filesystem::path spare() const { return folder_ / "spare"; }

  /// Flushes the draft to the disk, moves it to the destination, and returns its size in bytes.
  std::uint64_t publish(bool overwrite);

 private:
  void move_in_two_steps(bool replace);

  std::filesystem::path destination_;
  std::filesystem::path folder_;
  Descriptor lock_;  // Held on `folder_` for as long as its maker lives.
  pid_t maker_;
};

}  // namespace dlfeed::io
