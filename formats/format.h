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

#include "core/fields.h"
#include "dlfeed/open.h"
#include "dlfeed/writer.h"
#include "formats/warnings.h"
#include "io/files.h"
#include "io/indexed_source.h"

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

/// The members of `OpenOptions` that only a manifest takes. A table that lists files takes the first two as well.
struct ManifestOptions {
  std::filesystem::path root{};
  std::string suffix{};
  std::optional<char> separator{};
  std::optional<bool> quoting{};
  std::string encoding{};
  std::optional<bool> header{};

  friend bool operator==(const ManifestOptions&, const ManifestOptions&) = default;
};

struct ImageSize {
  int height = 0;
  int width = 0;

  friend bool operator==(const ImageSize&, const ImageSize&) = default;
};

/// A path that is being opened, with the options and the services that a format needs for that.
struct Source {
  /// The path is absolute, so that a change of the working folder does no harm.
  std::filesystem::path path;
  /// The path as the user gave it, for messages.
  std::string name{};
  Limits limits{};
  /// The open file, or null for a folder.
  FilePtr file{};
  /// The file's first few kilobytes, until it is opened.
  std::string_view start{};

  /// The fields that the user asks for, if any. The schema must have those stored names that exist, and may have
  /// others.
  std::vector<FieldChoice> fields{};
  std::string layout{};
  /// `OpenOptions::kinds`, by stored names.
  std::map<std::string, FieldKind> kinds{};
  ManifestOptions manifest{};
  /// The split to open, of a folder that has several.
  std::string split{};
  /// Set for a file of raw numbers.
  std::optional<DType> dtype{};
  /// The `FileInfo::id` of each folder on the way to where a conversion of it is going.
  std::vector<std::uint64_t> folders_of_destination{};
  /// Whether other sources are opened with it, as shards of one dataset.
  bool is_one_of_several = false;
  /// Whether the caller will read every sample, and deal with the bad ones itself.
  bool is_read_whole = false;
  /// Whether it is the metadata of a folder of images, whose columns keep their names.
  bool is_image_metadata = false;
  /// Whether bytes start like an image file.
  bool (*is_image)(Bytes) = nullptr;
  /// The size in an image file's header. Throws SampleError for a bad one.
  ImageSize (*image_size)(Bytes file, bool follows_exif, const Limits&) = nullptr;
  /// Whether dlfeed wrote what lies at a path.
  bool (*is_our_dataset)(FileSystemPtr, const std::filesystem::path&) = nullptr;

  /// The name of the format that has recognised it.
  std::string_view format{};
  /// The store, with its retries and any cache.
  FileSystemPtr file_system = io::local_files();
  /// The same store, where the source has an index or is to get one. Otherwise null.
  std::shared_ptr<const io::IndexedSource> index{};
  std::shared_ptr<Scan> scan = std::make_shared<Scan>();

  /// Sets `file`, unless the path is a folder. Returns the text for `start`, which the caller keeps alive.
  std::string open_file();
  /// Whether the source is a folder that holds something of that name.
  bool has_file(std::string_view file_name) const { return !file && file_system->stat(path / file_name).exists(); }
  /// Counts a file, key or chunk that a scan has found. Throws if the caller has cancelled.
  void note_entry() const;
  /// The stored names in `fields`, once each.
  std::vector<std::string> stored_names() const;
  bool asks_for(std::string_view stored_name) const;
  /// For a source with one field, about which there is no doubt, whatever the user calls it.
  std::string name_of_only_field(const std::string& usual) const {
    return fields.size() == 1 ? fields[0].stored : usual;
  }
};

/// The base of every format's reader. A reader fills `schema_`, and implements `size`, `read` and `locate`.
class StoredDataset : public Dataset {
 public:
  explicit StoredDataset(Source source) : source_(std::move(source)) { source_.start = {}; }

  const Schema& schema() const final { return schema_; }
  Limits limits() const final { return source_.limits; }
  bool is_repeatable() const final { return true; }
  std::string key(std::uint64_t index) const final { return read_key(index, {}); }
  std::string read_key(std::uint64_t index, const IoContext& io) const final;
  /// Names a sample for an error message, without waiting for retries. A key that cannot be read is left out.
  std::string describe(std::uint64_t index) const override;
  /// Covers the size, and the values of a few samples: reading them all would take an epoch.
  std::uint64_t fingerprint() const override;
  std::vector<StoredPart> stored_parts() const final;

  /// `format` and `storage_of` describe the dataset to people: "LMDB in the layout 'caffe'", and "chunks of (1, 96, 96,
  /// 3), gzip".
  virtual std::string format() const { return std::string(source_.format); }
  virtual std::string storage_of(std::size_t /*field*/) const { return ""; }

  /// What is left to do for a table's fields, once all its shards are open.
  struct TableTraits {
    /// Those of `Source::kinds` that are yet to be applied.
    std::map<std::string, FieldKind> kinds{};
    /// The binary fields of which only the values can tell whether they are images.
    std::vector<std::string> possible_images{};
    /// Whether a `label` of text is to be numbered, as a manifest's is.
    bool words_are_classes = false;
  };

  struct Traits {
    /// Set for one part of a sharded conversion.
    std::optional<ShardMark> shard{};
    /// False where the order of the fields is only that of their names, or of a file's internals.
    bool has_field_order = true;
    /// The field whose values the schema's classes name.
    std::string class_field = "label";
    /// Whether the labels were listed at opening. They are then in memory, and any class numbers are only the places of
    /// the sorted names, which may change when other sources join this one.
    bool has_listed_labels = false;
    /// Whether the reader has applied `Source::kinds` itself.
    bool follows_kinds = false;
    /// Whether `fingerprint` covers all that the source's file holds.
    bool is_wholly_hashed = false;
    /// As in `StoredPart`.
    bool has_file_per_sample = false;
    bool may_have_missing_values = false;
    std::optional<TableTraits> table{};
    /// Set by a folder that only holds the dataset: the paths inside it that are to be opened in its place.
    std::vector<std::string> parts_inside{};
    /// Set by a folder of images: the table in it that has a row for each.
    std::string metadata_file{};
  };

  const Traits& traits() const { return traits_; }
  const Warnings& warnings() const { return warnings_; }

 protected:
  const Source& source() const { return source_; }
  /// The key of a sample whose index has been checked.
  virtual std::string key_at(std::uint64_t index, const IoContext& /*io*/) const { return std::to_string(index); }

  Schema schema_;
  Traits traits_;
  Warnings warnings_;

 private:
  Source source_;
};

using StoredPtr = std::shared_ptr<const StoredDataset>;

/// What a format offers. `src/dataset/format_list.cc` lists them.
struct Format {
  /// The format's name in messages, such as "LMDB".
  std::string_view name;
  /// Looks at the content, quickly. A corrupt dataset should still be recognised, so that `open` can name the
  /// corruption.
  bool (*recognises)(const Source& source);
  /// A SampleError from here gives the cause alone, and the caller adds the source's name.
  StoredPtr (*open)(const Source& source);

  /// The extension that a destination in this format has. It is empty, and `create` null, for a format that is only
  /// read.
  std::string_view extension{};
  std::unique_ptr<FormatWriter> (*create)(const std::filesystem::path& path, const WriterOptions& options) = nullptr;
  /// Whether a source that it recognises was written by dlfeed, or is too corrupt to tell.
  bool (*is_ours)(const Source& source) = nullptr;
  /// Where a dataset is a folder, the files in it that belong to the dataset.
  std::span<const std::string_view> file_names{};

  bool takes_layout = false;
  /// `root` and `suffix`, and the other members of ManifestOptions.
  bool takes_root = false;
  bool takes_dialect = false;
  bool takes_split = false;
};

/// The wording of `Dataset::describe`. A key that only repeats the index is left out.
std::string describe_sample(const std::string& dataset, std::uint64_t index, const std::string& key);

/// For a format whose metadata, and most of the way to that, are written last.
void prefetch_end_if_remote(const RandomAccessFile& file);

/// The Blocks of storage that reads any piece as well as any other: the samples in about 4 MB.
Blocks plain_blocks(std::uint64_t samples, std::uint64_t bytes);

/// The Blocks of storage that decompresses `bytes` to give any of `samples`. It also reserves that much in the cache of
/// blocks.
Blocks costly_blocks(std::uint64_t samples, std::uint64_t bytes);

/// Whether it is worth a warning that reading any one of `samples` takes `bytes`.
inline bool is_costly_to_shuffle(std::uint64_t samples, std::uint64_t bytes) { return samples >= 16 && bytes >= 65536; }

}  // namespace dlfeed::formats
