#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/limits.h"
#include "dlfeed/progress.h"
#include "dlfeed/remote.h"

#pragma GCC visibility push(default)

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

/// How to read a field, where dlfeed's guess is wrong.
enum class FieldKind : std::uint8_t {
  kImage,
  kArray,    ///< Numbers, lists of numbers, or `.npy` files.
  kText,     ///< As it is written.
  kBytes,    ///< In a manifest's column of paths, the bytes of those files.
  kPath,     ///< The absolute path of a manifest's file, as text.
  kClass,    ///< One name a sample, which becomes its number among the sorted names.
  kClasses,  ///< Any number of names a sample, which become a multi-hot vector of float32.
};

struct OpenOptions {
  /// The fields to read, in order. Empty means all, in stored order, but with `image` first and `label` second.
  std::vector<FieldChoice> fields{};
  Limits limits{};
  /// For LMDB that others wrote: "caffe", "ocr", "stylegan", "images" or "bytes". Empty tells it from the content.
  /// For a YOLO folder, "segment" or "pose". For COCO, "upright" if images were annotated as their EXIF turns them.
  std::string layout{};
  /// A folder on a local disk that keeps what is read, for data on slow storage. All of a user's jobs can share one.
  std::filesystem::path cache_dir{};
  /// The cache's size in bytes. By default it may nearly fill the disk. Once it is full, other datasets make room.
  std::optional<std::uint64_t> cache_size{};
  /// Called on the calling thread about 20 times a second, with the files, keys or pieces of an index found so far.
  /// Throw from it to stop waiting, as on Ctrl-C.
  std::function<void(const Progress&)> progress{};
  /// Bytes for remembering where the rows of JPEGs start, about 500 for a photo with no stored seek index. Those that
  /// find no room are scanned each time, which takes about half as long again.
  std::uint64_t seek_memory = std::uint64_t{1} << 30;

  /// The class list, so that training and validation share their numbers. A label outside it is an error.
  std::vector<std::string> classes{};
  /// Overrides the guessed kind of a field, given by its new or its stored name.
  std::map<std::string, FieldKind> kinds{};

  /// The folder of a manifest's files. If the working folder has no such folder, it counts from the manifest's. Without
  /// it the files are looked for in the manifest's folder, and then in the one folder beside it that holds them.
  std::filesystem::path root{};
  /// What a manifest's ids lack to be the names of their files, such as ".jpg". Without it, it is found with the
  /// folder.
  std::string suffix{};
  /// The character between a manifest's cells. By default the one that yields paths of files.
  std::optional<char> separator{};
  /// True reads a manifest's quotes strictly as CSV has them, and false as ordinary characters. By default a cell is
  /// unquoted where its quoting is well formed.
  std::optional<bool> quoting{};
  /// A manifest's encoding, by a name that iconv knows. By default UTF-8, or UTF-16 after a byte order mark.
  std::string encoding{};
  /// Whether a manifest has a header. By default that is told from the content.
  std::optional<bool> header{};

  /// The store that holds the source. By default S3 or a web server for a URL, and else the operating system's files.
  FileSystemPtr filesystem{};
  StorageOptions storage_options{};
  /// Where `dl-convert --index` has stored the sources' indexes. By default they are looked for beside the sources.
  std::filesystem::path index_dir{};

  /// Of a folder that has several, such as "train".
  std::string split{};
  /// Opens files of raw little-endian numbers, such as tokens, as the field `value`: one number a sample.
  std::optional<DType> dtype{};
  /// Adds to the roles that the source has, by the fields' new names.
  Roles roles{};
};

/// Opens a path, a URL, a glob or a brace range such as `{000..127}.tar`, and tells the format from the content.
/// Nothing is written beside it. Several matches are shards, which are joined in natural order: `part-2` comes before
/// `part-10`.
DatasetPtr open(const std::filesystem::path& source, const OpenOptions& options = {});

/// Opens several paths or globs as one dataset. Use `concat` to choose the order yourself.
DatasetPtr open(const std::vector<std::filesystem::path>& sources, const OpenOptions& options = {});
inline DatasetPtr open(std::initializer_list<std::filesystem::path> sources, const OpenOptions& options = {}) {
  return open(std::vector(sources), options);
}

}  // namespace dlfeed

#pragma GCC visibility pop
