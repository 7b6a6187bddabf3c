#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/bytes.h"
#include "dlfeed/dataset.h"
#include "dlfeed/writer.h"

namespace dlfeed::formats::lmdb {

/// Lays a sample out as one LMDB value: a checksummed directory, then its parts from the smallest up.
std::span<std::byte> pack_record(std::span<const Value> values, std::optional<std::string_view> key,
                                 Compression compress, Scratch& scratch);

/// The checksum of a packed record's values, for the metadata's `content`. Sealing overwrites it.
std::uint64_t sample_checksum_in(Bytes record);

/// Ties a packed record to its index, and returns its seal: a checksum that covers all of it.
std::uint64_t seal_record(std::span<std::byte> record, std::uint64_t index);

struct RecordPlace {
  Extent extent;
  /// The low bits of the seal, where the offset table knows them. They expose a file that was overwritten in place.
  std::optional<std::uint32_t> seal;
};

/// One sample's record, read as far as needed. Nothing leaves it unchecked but a seek index, which has a checksum of
/// its own. Any fault is a SampleError.
class Record {
 public:
  /// With `whole`, one read fetches everything. Without, it fetches the start, where the small parts lie.
  Record(const RandomAccessFile& file, const RecordPlace& place, bool whole, const Limits& limits,
         const ReadContext& context);

  static Extent first_read(const RecordPlace& place, bool whole);

  /// `position` is the field's in the schema.
  Value value(std::size_t position, const Field& field);
  /// An array's shape, by its size in the directory. Empty if it is compressed, or more than one of its axes vary.
  std::optional<Shape> shape(std::size_t position, const Field& field) const;
  std::optional<std::string_view> key();

  std::uint64_t bytes_read() const { return bytes_.size(); }

 private:
  struct Part {
    std::uint8_t kind;
    Bytes bytes;
    std::uint64_t checksum;
  };

  /// An entry of the directory, and where its part starts. No part starts at 0.
  struct Place {
    std::uint64_t entry = 0;
    std::uint64_t offset = 0;
  };
  struct FieldPlaces {
    Place value;
    Place seek_index;
  };

  Bytes slice(std::uint64_t offset, std::uint64_t size);
  void sort_directory();
  std::optional<Part> read(Place place);
  std::optional<Part> read_unchecked(Place place);

  const RandomAccessFile& file_;
  Extent extent_;
  const Limits& limits_;
  const ReadContext& context_;
  Bytes bytes_;
  Bytes directory_;
  /// Each field's parts, by its position in the schema. A search of the directory for each field would take quadratic
  /// time.
  std::span<FieldPlaces> fields_;
  Place key_;
};

}  // namespace dlfeed::formats::lmdb
