#pragma once

#include <filesystem>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "io/cache.h"
#include "io/indexed_source.h"

namespace dlfeed::fuzz {

struct Target {
  std::string_view name;
  /// Returns whether the input was read to its end with no error. It throws, or crashes, only for a find.
  bool (*run)(Bytes input);
};

std::span<const Target> targets();

bool jpeg(Bytes input);
bool seek_index(Bytes input);
bool images(Bytes input);
bool png(Bytes input);
bool tiles(Bytes input);
bool lmdb(Bytes input);
bool caffe(Bytes input);
bool hdf5(Bytes input);
bool manifest(Bytes input);
bool arrays(Bytes input);
bool state(Bytes input);
bool cache(Bytes input);
bool source_index(Bytes input);
bool parquet(Bytes input);
bool arrow(Bytes input);
bool json_lines(Bytes input);
bool zarr(Bytes input);
bool megatron(Bytes input);
bool coco(Bytes input);
bool yolo(Bytes input);

/// Under these, one request for more than `kMostMemory` is a find.
inline constexpr Limits kLimits = {
    .pixels = 1 << 14, .sample_bytes = 1 << 20, .scans = 20, .fields = 50, .depth = 6, .line_bytes = 300};
inline constexpr std::size_t kMostMemory = std::size_t{32} << 20;

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// While it lives, every XXH3 and CRC-32 of this thread is 0, so corruption gets past them as a forgery would.
struct BlindChecksums {
  BlindChecksums();
  ~BlindChecksums();
  BlindChecksums(const BlindChecksums&) = delete;
  BlindChecksums& operator=(const BlindChecksums&) = delete;
};

/// Exactly `count` parts, cut at each "<|>". Each is a copy, so that the sanitizer sees a read beyond its end.
std::vector<std::vector<std::byte>> parts_of(Bytes input, std::size_t count);

/// Reads every byte, for the sanitizer.
void touch(Bytes bytes);

/// Writes a file under a temporary folder that lasts as long as the process.
std::filesystem::path put_file(std::string_view name, Bytes content);

/// Opens a dataset and reads its first and last samples, in each way that a loader does. `choices` has a layout on its
/// first line, and a field on each of the others.
bool reads_whole(const std::filesystem::path& path, std::string_view choices,
                 const std::shared_ptr<const io::Cache>& cache = nullptr,
                 const std::shared_ptr<const io::IndexedSource>& index = nullptr);

}  // namespace dlfeed::fuzz
