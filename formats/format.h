#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "dlfeed/dataset.h"
#include "dlfeed/writer.h"

namespace dlfeed::formats {

/// Says that a dataset is one part of a conversion.
struct ShardMark {
  std::uint64_t index;
  std::uint64_t count;
  /// A checksum of the source and the options, the same in all parts.
  std::uint64_t conversion;
};

/// Makes one dataset's files, in two stages, so that a conversion can do the costly one on many threads.
class FormatWriter {
 public:
  virtual ~FormatWriter() = default;

  /// Turns a sample's values, in field order, into what `append` takes. It does not depend on the sample's index, and
  /// is safe from many threads, also during an `append`.
  virtual std::span<std::byte> pack(std::span<const Value> values, std::optional<std::string_view> key,
                                    Scratch& scratch) const = 0;
  virtual void append(std::span<std::byte> packed) = 0;
  virtual void finish(const Schema& schema, const std::optional<ShardMark>& shard) = 0;
};

struct Source {
  /// Absolute, so that a change of the working folder does no harm.
  std::filesystem::path path;
  /// As the user gave it, for messages.
  std::string name;
  Limits limits;
};

/// What every format's reader derives from.
class StoredDataset : public Dataset {
 public:
  explicit StoredDataset(Source source) : source_(std::move(source)) {}

  Limits limits() const override { return source_.limits; }
  virtual std::optional<ShardMark> shard() const { return std::nullopt; }

 protected:
  const Source& source() const { return source_; }

 private:
  Source source_;
};

/// What a format offers. `src/dataset/format_list.cc` lists them.
struct Format {
  /// For people: "LMDB".
  std::string_view name;
  /// Looks at the content, quickly. A damaged dataset should still be recognised, so that `open` can name the damage.
  bool (*recognises)(const std::filesystem::path& path);
  DatasetPtr (*open)(const Source& source);

  /// The ending of destinations. It is empty, and `create` null, for a format that is only read.
  std::string_view extension{};
  std::unique_ptr<FormatWriter> (*create)(const std::filesystem::path& path, const WriterOptions& options) = nullptr;
};

/// The wording of `Dataset::describe`. A key that only repeats the index is left out.
inline std::string describe_sample(const std::string& dataset, std::uint64_t index, const std::string& key) {
  const std::string number = std::to_string(index);
  return (dataset.empty() ? "Sample " : dataset + ", sample ") + number + (key == number ? "" : " (" + key + ")");
}

}  // namespace dlfeed::formats
