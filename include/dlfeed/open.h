#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/limits.h"
#include "dlfeed/progress.h"

namespace dlfeed {

/// A field to read: `"image"`, or `{"image", "x"}` to give the stored field `x` a new name. In HDF5, a `*`
/// in the stored name joins its matches along their first axis, and `**` makes each match one sample.
struct FieldChoice {
  FieldChoice(const char* same) : name(same), stored(same) {}
  FieldChoice(const std::string& same) : name(same), stored(same) {}
  FieldChoice(std::string new_name, std::string stored_name)
      : name(std::move(new_name)), stored(std::move(stored_name)) {}

  std::string name;
  std::string stored;
};

struct OpenOptions {
  /// In the order wanted. Empty means all, in stored order, but with `image` first and `label` second.
  std::vector<FieldChoice> fields{};
  Limits limits{};
  /// For LMDB that others wrote: "caffe", "ocr", "stylegan", "images" or "bytes". Empty tells it from the content.
  std::string layout{};
  /// A folder on a local disk that keeps what is read, for data on a slow mount. All of a user's jobs can share one.
  std::filesystem::path cache_dir{};
  /// Bytes. Once it has that many, the cache keeps what it has. By default it may nearly fill the disk.
  std::optional<std::uint64_t> cache_size{};
  /// Called on the calling thread about 20 times a second, with the files, keys or pieces of an index found so far.
  /// Throw from it to stop waiting, as on Ctrl-C.
  std::function<void(const Progress&)> progress{};
  /// Bytes for remembering where the rows of JPEGs start, about 500 for a photo with no stored seek index. Those that
  /// find no room are scanned each time, which takes about half as long again.
  std::uint64_t seek_memory = std::uint64_t{1} << 30;
};

/// Opens a path or a glob, and tells the format from the content. Nothing is written beside it. Several matches are
/// shards, which are joined in natural order: `part-2` comes before `part-10`.
DatasetPtr open(const std::filesystem::path& source, const OpenOptions& options = {});

/// The same for several paths or globs. Use `concat` to choose the order yourself.
DatasetPtr open(const std::vector<std::filesystem::path>& sources, const OpenOptions& options = {});
inline DatasetPtr open(std::initializer_list<std::filesystem::path> sources, const OpenOptions& options = {}) {
  return open(std::vector(sources), options);
}

}  // namespace dlfeed
