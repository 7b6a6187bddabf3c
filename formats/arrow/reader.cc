#include "chunks/cached_blocks.h"
#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/arrow/format.h"
#include "formats/arrow/layout.h"
#include "formats/table_dataset.h"
#include "io/compression.h"
#include "tables/arrow_column.h"

namespace dlfeed::formats::arrow {
namespace {

using Codec = tables::BatchMessage::Codec;

/// A compressed buffer starts with the size of its content, or with this if it is stored as it is.
constexpr std::uint64_t kStoredAsItIs = ~std::uint64_t{0};
constexpr std::uint64_t kSizeBytes = 8;

/// Reads the buffers of one record batch. Those that are compressed go through the cache whole, and those with few
/// bytes in each row go through it in pieces.
class StoredBatch final : public tables::RecordBatch {
 public:
  StoredBatch(const Source& source, const Layout& layout, std::size_t number, const chunks::CachedBlocks& cache)
      : source_(source), layout_(layout), nodes_(layout.batches[number]), cache_(cache) {}

  const Limits& limits() const override { return source_.limits; }
  Node node(std::size_t number) const override { return {nodes_[number].length, 0, nodes_[number].has_nulls}; }

  Bytes read(const Slice& slice, ReadContext& context) const override {
    const Layout::Buffer& buffer = buffer_of(slice);
    Extent wanted = slice.extent;
    check_sample_bytes(wanted.size, limits());
    chunks::CachedBlocks::Block block;
    if (buffer.codec != Codec::kNone) {
      block = cache_.get(
          buffer.extent.offset, /*wait=*/true, [&] { return decompress(buffer, context); }, context.io);
    } else if (!fits(wanted.offset, wanted.size, buffer.extent.size)) {
      fail_on_short_buffer();
    } else if (const std::optional<Extent> piece = piece_with(buffer, wanted)) {
      block = cache_.get(
          piece->offset, /*wait=*/true, [&] { return fetch(*piece, context); }, context.io);
      wanted.offset %= kPieceBytes;
    } else {
      context.bytes_read += wanted.size;
      return source_.file->read({buffer.extent.offset + wanted.offset, wanted.size}, context.scratch, context.io);
    }
    if (!fits(wanted.offset, wanted.size, block->size())) fail_on_short_buffer();
    // The block may leave the cache before the sample is done.
    return Value::bytes(Bytes(*block).subspan(wanted.offset, wanted.size)).copy_to(context.scratch).data();
  }

  void locate(const Slice& slice, ReadContext& context, ReadRequests& requests) const {
    const Layout::Buffer& buffer = buffer_of(slice);
    if (buffer.codec != Codec::kNone) {
      if (!cache_.has(buffer.extent.offset)) source_.file->prefetch(buffer.extent);
    } else if (piece_with(buffer, slice.extent)) {
      read(slice, context);
    } else {
      requests.add(*source_.file, {buffer.extent.offset + slice.extent.offset, slice.extent.size});
    }
  }

 private:
  static constexpr std::uint64_t kPieceBytes = std::uint64_t{32} << 10;

  [[noreturn]] static void fail_on_short_buffer() {
    fail<SampleError>("A column is corrupt: it has fewer bytes than its offsets say.");
  }

  const Layout::Buffer& buffer_of(const Slice& slice) const {
    const Layout::Node& node = nodes_[slice.node];
    if (slice.buffer >= node.buffer_count) fail_on_short_buffer();
    return layout_.buffers[node.first_buffer + slice.buffer];
  }

  /// Where the piece is in the file. Empty if those bytes are better read by themselves.
  static std::optional<Extent> piece_with(const Layout::Buffer& buffer, Extent wanted) {
    constexpr std::uint64_t kNarrowRow = 64;
    const std::uint64_t start = wanted.offset / kPieceBytes * kPieceBytes;
    if (buffer.extent.size / kNarrowRow > buffer.rows || wanted.end() > start + kPieceBytes ||
        start >= buffer.extent.size)
      return std::nullopt;
    return Extent{buffer.extent.offset + start, std::min(kPieceBytes, buffer.extent.size - start)};
  }

  std::vector<std::byte> fetch(Extent extent, ReadContext& context) const {
    check_sample_bytes(extent.size, limits());
    std::vector<std::byte> bytes(extent.size);
    source_.file->read(extent.offset, bytes, context.io);
    context.bytes_read += extent.size;
    return bytes;
  }

  std::vector<std::byte> decompress(const Layout::Buffer& buffer, ReadContext& context) const {
    const std::vector<std::byte> stored = fetch(buffer.extent, context);
    if (stored.size() < kSizeBytes) fail_on_short_buffer();
    const Bytes packed = Bytes(stored).subspan(kSizeBytes);
    const auto size = load<std::uint64_t>(stored);
    if (size == kStoredAsItIs) return {packed.begin(), packed.end()};
    check_sample_bytes(size, limits());
    std::vector<std::byte> content(size);
    if ((buffer.codec == Codec::kZstd ? io::unpack_zstd : io::unpack_lz4_frame)(packed, content) != size)
      fail<SampleError>("A column is corrupt: a buffer does not hold {} bytes.", size);
    return content;
  }

  const Source& source_;
  const Layout& layout_;
  std::span<const Layout::Node> nodes_;
  const chunks::CachedBlocks& cache_;
};

class Reader final : public TableDataset {
 public:
  explicit Reader(const Source& from) : TableDataset(from), layout_(from) {
    fingerprint_ = checksum(bytes_of(from.start), layout_.headers);
    for (const std::vector<Layout::Node>& batch : layout_.batches) add_rows(batch[0].length);
    std::vector<tables::ArrowColumn> all = tables::columns_of(layout_.schema);
    std::vector<tables::ColumnType> types;
    for (tables::ArrowColumn& column : all) {
      for (const tables::ArrowColumn::Step& step : column.steps) {
        if (layout_.growing_dictionaries.contains(step.node))
          column.type.refuse("its dictionary is stored in several parts");
      }
      types.push_back(column.type);
    }
    for (const std::size_t position : choose_columns(types, layout_.schema.metadata_at("huggingface")))
      columns_.push_back(all[position]);
    if (size() != 0) weigh_batches();
  }

  std::uint64_t fingerprint() const override { return fingerprint_; }

  std::string storage_of(std::size_t /*field*/) const override {
    if (size() == 0 || layout_.buffers.empty()) return "";
    const Codec codec = layout_.buffers.back().codec;
    return fmt::format("record batches of {} rows, {}", rows_in_group(0),
                       codec == Codec::kNone   ? "uncompressed"
                       : codec == Codec::kZstd ? "zstd"
                                               : "lz4");
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    const auto [number, row] = group_of(context.index);
    const StoredBatch batch(source(), layout_, number, cache_);
    for (const std::size_t field : context.wanted) {
      if (const auto slice = columns_[field].locate(batch, row, context)) batch.locate(*slice, context, requests);
    }
  }

  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const override {
    const auto [number, row] = group_of(context.index);
    return columns_[field].shape(StoredBatch(source(), layout_, number, cache_), row, context);
  }

 private:
  void read_cells(ReadContext& context) const override {
    const auto [number, row] = group_of(context.index);
    const StoredBatch batch(source(), layout_, number, cache_);
    for (const std::size_t field : context.wanted) context.values[field] = columns_[field].read(batch, row, context);
  }

  std::uint64_t content_bytes(const Layout::Buffer& buffer) const {
    if (buffer.codec == Codec::kNone || buffer.extent.size < kSizeBytes) return buffer.extent.size;
    const auto size = load<std::uint64_t>(bytes_of(source().file->read_text({buffer.extent.offset, kSizeBytes})));
    return size == kStoredAsItIs ? buffer.extent.size : std::min(size, source().limits.sample_bytes);
  }

  /// By the elements of each column in the first record batch.
  void weigh_batches() {
    DecodedRows decoded = {.rows = rows_in_group(0)};
    std::uint64_t bytes_in_place = 0;
    for (std::size_t field = 0; field < schema_.fields.size(); ++field) {
      const Layout::Node& node = layout_.batches[0][columns_[field].steps.back().node];
      std::uint64_t compressed = 0;
      for (const Layout::Buffer& buffer : std::span(layout_.buffers).subspan(node.first_buffer, node.buffer_count))
        (buffer.codec == Codec::kNone ? bytes_in_place : compressed) += divide_up(content_bytes(buffer), decoded.rows);
      decoded.all_bytes_in_row += compressed;
      if (compressed > decoded.bytes_in_row)
        decoded = {schema_.fields[field].name, decoded.rows, compressed, decoded.all_bytes_in_row};
    }
    set_blocks("record batches", decoded.all_bytes_in_row == 0 ? DecodedRows() : decoded, bytes_in_place);
  }

  Layout layout_;
  std::uint64_t fingerprint_;
  std::vector<tables::ArrowColumn> columns_;
  /// By their offsets in the file.
  chunks::CachedBlocks cache_;
};

}  // namespace

StoredPtr open_reader(const Source& source) { return open_table<Reader>(source); }

}  // namespace dlfeed::formats::arrow
