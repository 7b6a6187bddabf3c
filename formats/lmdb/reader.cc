#include "formats/lmdb/reader.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/lmdb/foreign_reader.h"
#include "formats/lmdb/layout.h"
#include "formats/lmdb/offset_table.h"
#include "formats/lmdb/record.h"
#include "formats/lmdb/tree.h"
#include "formats/metadata.h"

namespace dlfeed::formats::lmdb {
namespace {

/// Empty for a file that others wrote.
std::optional<Metadata> read_metadata(const RandomAccessFile& file, const Tree& tree, const Limits& limits) {
  Scratch scratch;
  const auto text_at = [&](std::string_view key) -> std::optional<std::string> {
    const std::optional<Extent> extent = tree.find(bytes_of(key), scratch);
    if (!extent) return std::nullopt;
    check_metadata_size(extent->size, limits);
    return file.read_text(*extent);
  };
  const auto json = text_at(kMetadataKey);
  const auto json_checksum = text_at(kMetadataChecksumKey);
  if (!json && !json_checksum) return std::nullopt;
  tree.check_length();
  if (!json) fail<SampleError>("Its metadata is corrupt: the key '{}' is missing.", kMetadataKey);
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
  return field.kind == Kind::kText || field.kind == Kind::kTextList ||
         (field.kind == Kind::kArray && field.shape.empty());
}

class Reader final : public ConvertedDataset {
 public:
  Reader(const Source& from, const Tree& tree, const Metadata& metadata)
      : ConvertedDataset(from, metadata),
        file_(*from.file),
        tree_(tree),
        table_(OffsetTable::open(*from.file_system, std::filesystem::path(file_.path()).replace_filename(kOffsetsFile),
                                 tree_, metadata.seals)) {}

  void read(ReadContext& context) const override {
    Record record(file_, place_of(context), needs_whole(context.wanted), source().limits, context);
    for (const std::size_t field : context.wanted) context.values[field] = record.value(field, schema_.fields[field]);
    context.bytes_read += record.bytes_read();
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    requests.add(file_, Record::first_read(place_of(context), needs_whole(context.wanted)));
  }

  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const override {
    return Record(file_, place_of(context), /*whole=*/false, source().limits, context)
        .shape(field, schema_.fields[field]);
  }

 private:
  std::string stored_key(ReadContext& context) const override {
    const auto key = Record(file_, place_of(context), /*whole=*/false, source().limits, context).key();
    return key ? std::string(*key) : std::to_string(context.index);
  }

  bool needs_whole(std::span<const std::size_t> wanted) const {
    const std::vector<Field>& fields = schema_.fields;
    return wanted.size() == fields.size() ||
           !std::ranges::all_of(wanted, [&](std::size_t field) { return is_small(fields[field]); });
  }

  RecordPlace place_of(const ReadContext& context) const {
    if (const auto place = table_ ? table_->find(context.index, context.io) : std::nullopt) return *place;
    if (const auto extent = tree_.find(sample_key(context.index), context.scratch, context.io))
      return {*extent, std::nullopt};
    fail<SampleError>("LMDB has no record of it, so the file is corrupt. Copy or convert the dataset again.");
  }

  const RandomAccessFile& file_;
  Tree tree_;
  std::unique_ptr<OffsetTable> table_;
};

FilePtr data_file_of(const Source& source) {
  return source.file ? source.file : source.file_system->open(source.path / kDataFile);
}

}  // namespace

bool is_our_dataset(const Source& source) try {
  Scratch scratch;
  return source.has_file(kOffsetsFile) || Tree(*data_file_of(source)).find(bytes_of(kMetadataKey), scratch).has_value();
} catch (const SampleError&) {
  return true;
}

StoredPtr open_dataset(const Source& source) {
  Source with_file = source;
  with_file.file = data_file_of(source);
  prefetch_end_if_remote(*with_file.file);
  const Tree tree(*with_file.file);
  const std::optional<Metadata> metadata = read_metadata(*with_file.file, tree, source.limits);
  if (metadata && !source.layout.empty())
    fail<ArgumentError>("A layout is for LMDB that others wrote, and dlfeed wrote {}.", source.name);
  if (metadata) return std::make_shared<Reader>(with_file, tree, *metadata);
  // Records that have lost their metadata must not pass for plain bytes.
  if (source.layout.empty() && source.has_file(kOffsetsFile)) {
    fail<SampleError>("Its metadata is corrupt: the key '{}' is missing.", kMetadataKey);
  }
  return open_foreign(with_file, tree);
}

}  // namespace dlfeed::formats::lmdb
