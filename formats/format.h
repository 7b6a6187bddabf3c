#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dlfeed/open.h"
#include "dlfeed/writer.h"
#include "formats/warnings.h"
#include "io/file.h"
#include "io/read_requests.h"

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

  /// Turns a sample's values, in field order and with any stored index of their SeekAids, into what `append` takes. It
  /// does not depend on the sample's index, and is safe from many threads, also during an `append`.
  virtual std::span<std::byte> pack(std::span<const Value> values, std::optional<std::string_view> key,
                                    Scratch& scratch) const = 0;
  virtual void append(std::span<std::byte> packed) = 0;
  virtual void finish(const Schema& schema, const std::optional<ShardMark>& shard) = 0;
};

/// Progress and cancellation, shared by the threads that open sources and the one that waits for them.
struct Scan {
  std::atomic<std::uint64_t> entries = 0;
  std::atomic<bool> is_abandoned = false;
};

/// Those of `OpenOptions` that only a manifest takes.
struct ManifestOptions {
  std::filesystem::path root{};
  std::string suffix{};
  std::optional<char> separator{};
  std::optional<bool> quoting{};
  std::string encoding{};
  std::optional<bool> header{};

  friend bool operator==(const ManifestOptions&, const ManifestOptions&) = default;
};

struct Source {
  /// Absolute, so that a change of the working folder does no harm.
  std::filesystem::path path;
  /// As the user gave it, for messages.
  std::string name{};
  Limits limits{};
  /// Empty for a folder.
  std::optional<io::File> file{};
  /// The file's first few kilobytes, until it is opened.
  std::string_view start{};

  /// What the user asks for, if anything. The schema must have those stored names that exist, and may have others.
  std::vector<FieldChoice> fields{};
  std::string layout{};
  /// By stored names.
  std::map<std::string, FieldKind> kinds{};
  ManifestOptions manifest{};
  /// Where a conversion of it is going, as a canonical path; or empty.
  std::filesystem::path destination{};
  /// Whether other sources are opened with it, as shards of one dataset.
  bool is_one_of_several = false;
  /// Whether the caller will read every sample, and deal with the bad ones itself.
  bool is_read_whole = false;
  /// Whether bytes start like an image file.
  bool (*is_image)(Bytes) = nullptr;
  /// Whether dlfeed wrote what lies at a path.
  bool (*is_our_dataset)(const std::filesystem::path&) = nullptr;

  /// The name of the format that has recognised it.
  std::string_view format{};
  /// The local cache, or null.
  std::shared_ptr<const io::Cache> cache{};
  std::shared_ptr<Scan> scan = std::make_shared<Scan>();

  /// Sets `file`, unless the path is a folder. Returns the text for `start`, which the caller keeps alive.
  std::string open_file();
  /// Counts a file, key or chunk that a scan has found. Throws if the caller has cancelled.
  void note_entry() const;
  /// The stored names in `fields`, once each.
  std::vector<std::string> stored_names() const;
  bool asks_for(std::string_view stored_name) const;
};

/// A read that is going to be made.
struct LocateContext {
  std::uint64_t index;
  std::span<const std::size_t> wanted;
  Scratch& scratch;
  io::ReadRequests& requests;

  /// A context for reading the dataset's index while locating.
  ReadContext for_reading() const { return {.index = index, .wanted = {}, .values = {}, .scratch = scratch}; }
};

/// What every format's reader derives from.
class StoredDataset : public Dataset {
 public:
  explicit StoredDataset(Source source) : source_(std::move(source)) { source_.start = {}; }

  Limits limits() const override { return source_.limits; }
  std::string describe(std::uint64_t index) const override;
  /// The size, and the values of a few samples: reading them all would take an epoch.
  std::uint64_t fingerprint() const override;

  /// Says which bytes `read` will want. It runs on a thread that reads ahead, and may itself wait for an index.
  virtual void locate(const LocateContext& context) const = 0;
  /// `format` and `storage_of` describe the dataset to people: "LMDB in the layout 'caffe'", and "chunks of (1, 96, 96,
  /// 3), gzip".
  virtual std::string format() const { return std::string(source_.format); }
  virtual std::string storage_of(std::size_t /*field*/) const { return ""; }
  virtual std::optional<ShardMark> shard() const { return std::nullopt; }
  /// False where the order of the fields is only that of their names, or of a file's internals.
  virtual bool has_field_order() const { return true; }
  /// The field whose values the schema's classes name.
  virtual std::string class_field() const { return "label"; }
  /// Whether the labels were listed at opening. They are then in memory, and any numbers of classes are only the places
  /// of their sorted names, which may change when other sources join it.
  virtual bool has_listed_labels() const { return false; }
  /// Whether the reader has followed `Source::kinds` itself.
  virtual bool follows_kinds() const { return false; }
  /// The file that holds the values, where `fingerprint` has looked at only a few of them. Otherwise null.
  virtual const io::File* unhashed_file() const { return source_.file ? &*source_.file : nullptr; }
  const Warnings& warnings() const { return warnings_; }

 protected:
  const Source& source() const { return source_; }

  Warnings warnings_;

 private:
  Source source_;
};

/// What a format offers. `src/dataset/format_list.cc` lists them.
struct Format {
  /// For people: "LMDB".
  std::string_view name;
  /// Looks at the content, quickly. A damaged dataset should still be recognised, so that `open` can name the damage.
  bool (*recognises)(const Source& source);
  /// A SampleError from here gives the cause alone, and the caller adds the source's name.
  DatasetPtr (*open)(const Source& source);

  /// The ending of destinations. It is empty, and `create` null, for a format that is only read.
  std::string_view extension{};
  std::unique_ptr<FormatWriter> (*create)(const std::filesystem::path& path, const WriterOptions& options) = nullptr;
  /// Whether what lies at the path, in this format, was written by dlfeed, or is too damaged to tell.
  bool (*is_ours)(const std::filesystem::path& path) = nullptr;
  /// Where a dataset is a folder, the files in it that belong to the dataset.
  std::span<const std::string_view> file_names{};

  bool takes_layout = false;
  bool takes_manifest_options = false;
};

/// The wording of `Dataset::describe`. A key that only repeats the index is left out.
std::string describe_sample(const std::string& dataset, std::uint64_t index, const std::string& key);

/// A value of any kind but an array.
Value string_value(Kind kind, Bytes bytes);

/// For storage that reads any piece as well as any other: the samples in about 4 MB.
Blocks plain_blocks(std::uint64_t samples, std::uint64_t bytes);

/// For storage that decompresses `bytes` to give any of `samples`. It makes room for that in the cache of blocks.
Blocks costly_blocks(std::uint64_t samples, std::uint64_t bytes);

}  // namespace dlfeed::formats
