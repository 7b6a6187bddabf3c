#pragma once

#include <cstdint>
#include <string_view>

#pragma GCC visibility push(default)

namespace dlfeed {

/// Guards against input that claims more than any real data needs. Each is checked before memory is taken.
struct Limits {
  /// Width times height of one image.
  std::uint64_t pixels = std::uint64_t{1} << 28;
  /// The size of one sample as stored, and each of its fields or chunks after decompression. Above 64 MB it also bounds
  /// what a dataset's metadata and tables may claim at opening.
  std::uint64_t sample_bytes = std::uint64_t{1} << 31;
  /// Scans in one JPEG.
  std::uint64_t scans = 500;
  /// Fields in one dataset.
  std::uint64_t fields = 10'000;
  /// Levels of folders, also in an archive, or of HDF5 groups.
  std::uint64_t depth = 64;
  /// The length of one line of a manifest.
  std::uint64_t line_bytes = std::uint64_t{1} << 20;

  /// Sets the member of that name. Throws an ArgumentError that lists the names.
  void set(std::string_view name, std::uint64_t value);
};

}  // namespace dlfeed

#pragma GCC visibility pop
