#include "formats/lmdb/writer.h"

#include <algorithm>
#include <atomic>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/lmdb/appender.h"
#include "formats/lmdb/layout.h"
#include "formats/lmdb/offset_table.h"
#include "formats/lmdb/record.h"
#include "formats/metadata.h"
#include "io/output_file.h"

namespace dlfeed::formats::lmdb {
namespace {

namespace fs = std::filesystem;

// The offset table needs each record's seal, and can be made only at the end. Until then they wait in a file, so that
// memory does not grow with the dataset.
constexpr std::string_view kSealsFile = "seals";

class LmdbWriter final : public FormatWriter {
 public:
  LmdbWriter(const fs::path& folder, const WriterOptions& options)
      : folder_(folder),
        compress_(options.compress),
        limits_(options.limits),
        data_(folder / kDataFile),
        seals_(folder / kSealsFile) {}

  std::span<std::byte> pack(std::span<const Value> values, std::optional<std::string_view> key,
                            Scratch& scratch) const override {
    // A reader with the same limits must be able to read it: whole, and each value with its shape after decompression.
    for (const Value& value : values) {
      const std::size_t axes = value.kind() == Kind::kArray ? value.shape().size() : 0;
      check_sample_bytes(value.data().size() + axes * sizeof(std::int64_t), limits_);
    }
    const std::span<std::byte> record = pack_record(values, key, compress_, scratch);
    check_sample_bytes(record.size(), limits_);
    if (std::ranges::any_of(values, is_tiled_image)) has_tiles_ = true;
    return record;
  }

  void append(std::span<std::byte> record) override {
    metadata_.content = chain_checksum(metadata_.content, sample_checksum_in(record));
    metadata_.seals = chain_checksum(metadata_.seals, seal_record(record, metadata_.samples));
    data_.append(sample_key(metadata_.samples++), record);
    seals_.write(record.first(sizeof(std::uint32_t)));
  }

  void finish(const Schema& schema, const std::optional<ShardMark>& shard) override {
    metadata_.schema = schema;
    metadata_.shard = shard;
    metadata_.has_tiles = has_tiles_;
    const std::string json = to_json(metadata_);
    data_.append(bytes_of(kMetadataKey), bytes_of(json));
    data_.append(bytes_of(kMetadataChecksumKey), bytes_of(checksum_text(json)));
    data_.finish();
    seals_.close();

    const FileSystem& files = *io::local_files();
    OffsetTable::write(folder_ / kOffsetsFile, Tree(*files.open(folder_ / kDataFile)),
                       *files.open(folder_ / kSealsFile), metadata_.seals);
    fs::remove(folder_ / kSealsFile);
  }

 private:
  fs::path folder_;
  Compression compress_;
  Limits limits_;
  Appender data_;
  io::OutputFile seals_;
  Metadata metadata_;
  mutable std::atomic<bool> has_tiles_ = false;
};

}  // namespace

std::unique_ptr<FormatWriter> create_dataset(const fs::path& path, const WriterOptions& options) {
  std::error_code error;
  fs::create_directory(path, error);
  if (error) fail_to("make the folder", path.native(), error.value());
  return std::make_unique<LmdbWriter>(path, options);
}

}  // namespace dlfeed::formats::lmdb
