#include "formats/lmdb/reader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/index.h"
#include "formats/lmdb/foreign_reader.h"
#include "formats/lmdb/layout.h"
#include "formats/lmdb/offset_table.h"
#include "formats/lmdb/record.h"
#include "formats/lmdb/tree.h"
#include "formats/metadata.h"

namespace dlfeed::formats::lmdb {
namespace {

namespace fs = std::filesystem;

/// Empty for a file that others wrote.
std::optional<Metadata> read_metadata(const io::File& file, const Tree& tree, const Limits& limits) {
  Scratch scratch;
  const auto text_at = [&](std::string_view key) -> std::optional<std::string> {
    const std::optional<io::Extent> extent = tree.find(bytes_of(key), scratch);
    if (!extent) return std::nullopt;
    check_metadata_size(extent->size, limits);
    return file.read_text(*extent);
  };
  const auto json = text_at(kMetadataKey);
  const auto json_checksum = text_at(kMetadataChecksumKey);
  if (!json && !json_checksum) return std::nullopt;
  tree.check_length();
  if (!json) fail<SampleError>("Its metadata is damaged: the key '{}' is missing.", kMetadataKey);
  Metadata metadata = parse_metadata(*json, json_checksum.value_or(""), limits);
  // LMDB's own count is only a claim too.
  const std::uint64_t entries = std::min(tree.entries(), file.size() / sizeof(SampleKey));
  if (metadata.samples > entries) {
    fail<SampleError>("It should have {} samples, but LMDB holds only {} values.", metadata.samples, entries);
  }
  return metadata;
}

/// Whether the field is likely to lie in a record's first read.
bool is_small(const Field& field) {
  return field.kind == Kind::kText || (field.kind == Kind::kArray && field.shape.empty());
}

class Reader final : public StoredDataset {
 public:
  Reader(const Source& from, io::File file, Tree tree, Metadata metadata)
      : StoredDataset(from),
        file_(std::move(file)),
        tree_(std::move(tree)),
        metadata_(std::move(metadata)),
        table_(OffsetTable::open(file_, fs::path(file_.path()).parent_path() / kOffsetsFile, tree_, metadata_.seals)) {}

  std::uint64_t size() const override { return metadata_.samples; }
  const Schema& schema() const override { return metadata_.schema; }

  std::uint64_t fingerprint() const override { return metadata_.content; }
  const io::File* unhashed_file() const override { return nullptr; }
  std::optional<ShardMark> shard() const override { return metadata_.shard; }

  Blocks blocks() const override { return plain_blocks(size(), file_.size()); }

  void read(ReadContext& context) const override {
    const std::vector<Field>& fields = metadata_.schema.fields;
    Record record = read_record(context.index, needs_whole(context.wanted), context.scratch);
    for (const std::size_t field : context.wanted) context.values[field] = record.value(field, fields[field]);
    context.bytes_read += record.bytes_read();
  }

  std::string key(std::uint64_t index) const override {
    check_index(index, size());
    thread_local Scratch scratch;
    scratch.reset();
    try {
      const std::optional<std::string_view> stored = read_record(index, false, scratch).key();
      return stored ? std::string(*stored) : std::to_string(index);
    } catch (const SampleError& error) {
      fail<SampleError>("{}: {}", describe_sample(source().name, index, std::to_string(index)), error.what());
    }
  }

  void locate(const LocateContext& context) const override {
    context.requests.add(file_,
                         Record::first_read(place_of(context.index, context.scratch), needs_whole(context.wanted)));
  }

 private:
  bool needs_whole(std::span<const std::size_t> wanted) const {
    const std::vector<Field>& fields = metadata_.schema.fields;
    return wanted.size() == fields.size() ||
           !std::ranges::all_of(wanted, [&](std::size_t field) { return is_small(fields[field]); });
  }

  RecordPlace place_of(std::uint64_t index, Scratch& scratch) const {
    if (const auto place = table_ ? table_->find(index) : std::nullopt) return *place;
    if (const auto extent = tree_.find(sample_key(index), scratch)) return {*extent, std::nullopt};
    fail<SampleError>("LMDB has no record of it, so the file is damaged. Copy or convert the dataset again.");
  }

  Record read_record(std::uint64_t index, bool whole, Scratch& scratch) const {
    return {file_, place_of(index, scratch), index, whole, source().limits, scratch};
  }

  io::File file_;
  Tree tree_;
  Metadata metadata_;
  std::unique_ptr<OffsetTable> table_;
};

}  // namespace

bool is_our_dataset(const fs::path& path) try {
  if (fs::exists(path / kOffsetsFile)) return true;
  Scratch scratch;
  return Tree(io::File(fs::is_directory(path) ? path / kDataFile : path))
      .find(bytes_of(kMetadataKey), scratch)
      .has_value();
} catch (const SampleError&) {
  return true;
}

DatasetPtr open_dataset(const Source& source) {
  const io::File file = source.file ? *source.file : io::File(source.path / kDataFile, source.cache);
  const Tree tree(file);
  std::optional<Metadata> metadata = read_metadata(file, tree, source.limits);
  if (metadata && !source.layout.empty())
    fail<ArgumentError>("A layout is for LMDB that others wrote, and dlfeed wrote {}.", source.name);
  if (metadata) return std::make_shared<Reader>(source, file, tree, std::move(*metadata));
  // Records that have lost their metadata must not pass for plain bytes.
  if (!source.file && source.layout.empty() && fs::exists(source.path / kOffsetsFile)) {
    fail<SampleError>("Its metadata is damaged: the key '{}' is missing.", kMetadataKey);
  }
  return open_foreign(source, file, tree);
}

}  // namespace dlfeed::formats::lmdb
