#include "formats/lmdb/reader.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/index.h"
#include "formats/lmdb/layout.h"
#include "formats/lmdb/offset_table.h"
#include "formats/lmdb/record.h"
#include "formats/lmdb/tree.h"
#include "formats/metadata.h"

namespace dlfeed::formats::lmdb {
namespace {

namespace fs = std::filesystem;

Metadata read_metadata(const io::File& file, const Tree& tree, const Limits& limits) {
  Scratch scratch;
  const auto text_at = [&](std::string_view key) -> std::optional<std::string_view> {
    const std::optional<io::Extent> extent = tree.find(bytes_of(key), scratch);
    return extent ? std::optional(text_of(file.read(*extent, scratch))) : std::nullopt;
  };
  const auto json = text_at(kMetadataKey);
  if (!json) fail("This LMDB has no key '{}': dlfeed did not write it, or it is damaged.", kMetadataKey);
  Metadata metadata = parse_metadata(*json, text_at(kMetadataChecksumKey).value_or(""), limits);
  if (metadata.samples > tree.entries()) {
    fail("It should have {} samples, but LMDB holds only {} values.", metadata.samples, tree.entries());
  }
  return metadata;
}

/// Whether the field is likely to lie in a record's first read.
bool is_small(const Field& field) {
  return field.kind == Kind::kText || (field.kind == Kind::kArray && field.shape.empty());
}

class Reader final : public StoredDataset {
 public:
  Reader(const Source& from, const fs::path& data_file)
      : StoredDataset(from),
        file_(data_file),
        tree_(file_),
        metadata_(read_metadata(file_, tree_, source().limits)),
        table_(OffsetTable::open(data_file.parent_path() / kOffsetsFile, tree_, metadata_.content)) {}

  std::uint64_t size() const override { return metadata_.samples; }
  const Schema& schema() const override { return metadata_.schema; }

  std::uint64_t fingerprint() const override { return metadata_.content; }
  std::optional<ShardMark> shard() const override { return metadata_.shard; }

  std::uint64_t samples_in_block() const override {
    constexpr std::uint64_t kBlockBytes = std::uint64_t{4} << 20;
    // A power of two, so that a compacted copy, which is a little smaller, nearly always gives the same.
    return std::bit_floor(std::max<std::uint64_t>(kBlockBytes * size() / file_.size(), 1));
  }

  void read(ReadContext& context) const override {
    const std::vector<Field>& fields = metadata_.schema.fields;
    const bool whole = context.wanted.size() == fields.size() ||
                       !std::ranges::all_of(context.wanted, [&](std::size_t field) { return is_small(fields[field]); });
    Record record = read_record(context.index, whole, context.scratch);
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
      fail<SampleError>("{}: {}", describe_without_key(index), error.what());
    }
  }

  std::string describe(std::uint64_t index) const override {
    try {
      return describe_sample(source().name, index, key(index));
    } catch (const Error&) {
      return describe_without_key(index);
    }
  }

 private:
  std::string describe_without_key(std::uint64_t index) const {
    return describe_sample(source().name, index, std::to_string(index));
  }

  RecordPlace locate(std::uint64_t index, Scratch& scratch) const {
    if (const auto place = table_ ? table_->find(index) : std::nullopt) return *place;
    if (const auto extent = tree_.find(sample_key(index), scratch)) return {*extent, std::nullopt};
    fail<SampleError>("LMDB has no record of it, so the file is damaged. Copy or convert the dataset again.");
  }

  Record read_record(std::uint64_t index, bool whole, Scratch& scratch) const {
    return {file_, locate(index, scratch), index, whole, source().limits, scratch};
  }

  io::File file_;
  Tree tree_;
  Metadata metadata_;
  std::unique_ptr<OffsetTable> table_;
};

}  // namespace

DatasetPtr open_dataset(const Source& source) {
  try {
    return std::make_shared<Reader>(source, fs::is_directory(source.path) ? source.path / kDataFile : source.path);
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    fail("Cannot open {}: {}", source.name, error.what());
  }
}

}  // namespace dlfeed::formats::lmdb
