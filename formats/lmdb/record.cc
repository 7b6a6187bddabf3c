#include "formats/lmdb/record.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/seek_aids.h"
#include "formats/metadata.h"
#include "io/compression.h"

namespace dlfeed::formats::lmdb {
namespace {

struct Head {
  std::uint64_t seal;  // Of the rest of the head and the directory, seeded with the index.
  std::uint64_t parts;
};

struct DirectoryEntry {
  std::uint32_t tag;  // The kind in the top byte, and the field's position below it.
  std::uint32_t size;
  std::uint64_t checksum;
};

// Readers pass over other kinds, which are for side records: optional aids to speed, as the last of these is.
constexpr std::uint8_t kPlainValue = 0;
constexpr std::uint8_t kZstdValue = 1;
constexpr std::uint8_t kKey = 2;
constexpr std::uint8_t kGzipValue = 3;
constexpr std::uint8_t kSeekIndex = 4;

constexpr std::uint64_t kPartAlignment = 8;
constexpr std::uint64_t kFirstRead = 1024;

std::uint32_t tag_of(std::uint8_t kind, std::size_t position) {
  return std::uint32_t{kind} << 24 | static_cast<std::uint32_t>(position);
}

std::uint8_t kind_in(std::uint32_t tag) { return static_cast<std::uint8_t>(tag >> 24); }

struct PackedPart {
  std::uint32_t tag;
  Bytes bytes;
};

/// An array starts with its shape, because a writer cannot know which axes will vary.
Bytes serialise(const Value& value, Scratch& scratch) {
  if (value.kind() != Kind::kArray || value.shape().empty()) return value.data();
  const Bytes shape = std::as_bytes(std::span(value.shape().begin(), value.shape().end()));
  const std::span<std::byte> bytes = scratch.allocate(shape.size() + value.data().size());
  copy_bytes(shape, bytes.data());
  copy_bytes(value.data(), bytes.data() + shape.size());
  return bytes;
}

Value deserialise(Bytes bytes, const Field& field) {
  if (field.kind != Kind::kArray) return string_value(field.kind, bytes);

  Shape shape = field.shape;
  const std::size_t shape_bytes = shape.size() * sizeof(std::int64_t);
  try {
    if (bytes.size() >= shape_bytes) {
      copy_bytes(bytes.first(shape_bytes), &shape[0]);
      const Value value = Value::array(field.dtype, shape, bytes.subspan(shape_bytes));
      if (holds(field, value)) return value;
    }
  } catch (const ArgumentError&) {
    // The size does not fit the shape, which is the fault named below.
  }
  fail<SampleError>("The stored field '{}' is not the {} that the dataset promises.", field.name, type_of(field));
}

PackedPart pack_value(const Value& value, std::size_t position, Compression compress, Scratch& scratch) {
  const Bytes plain = serialise(value, scratch);
  const std::optional<Bytes> packed = io::compress(plain, compress, scratch);
  if (!packed) return {tag_of(kPlainValue, position), plain};
  if (compress == Compression::kZstd) return {tag_of(kZstdValue, position), *packed};
  // A zlib stream does not state the size of its content.
  const std::span<std::byte> sized = scratch.allocate(sizeof(std::uint64_t) + packed->size());
  store<std::uint64_t>(sized, 0, plain.size());
  copy_bytes(*packed, &sized[sizeof(std::uint64_t)]);
  return {tag_of(kGzipValue, position), sized};
}

[[noreturn]] void fail_as_corrupt(std::string_view what) {
  fail<SampleError>("The stored bytes are corrupt: {}. Copy or convert the dataset again.", what);
}

}  // namespace

std::span<std::byte> pack_record(std::span<const Value> values, std::optional<std::string_view> key,
                                 Compression compress, Scratch& scratch) {
  std::span<PackedPart> parts = scratch.allocate<PackedPart>(2 * values.size() + 1);
  std::size_t count = 0;
  std::uint64_t sample_checksum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sample_checksum = chain_checksum(sample_checksum, identity_of(values[i]));
    parts[count++] = pack_value(values[i], i, compress, scratch);
    const Bytes index = detail::SeekAids::of(values[i]).stored_index;
    if (!index.empty()) parts[count++] = {tag_of(kSeekIndex, i), index};
  }
  if (key) parts[count++] = {tag_of(kKey, 0), bytes_of(*key)};
  parts = parts.first(count);
  std::ranges::sort(parts, {}, [](const PackedPart& part) { return std::tuple(part.bytes.size(), part.tag); });

  std::uint64_t at = sizeof(Head) + parts.size() * sizeof(DirectoryEntry);
  std::uint64_t size = at;
  for (const PackedPart& part : parts) size += round_up(part.bytes.size(), kPartAlignment);
  if (size > std::numeric_limits<std::uint32_t>::max()) {
    fail<SampleError>("It has {} bytes, and LMDB cannot store 4 GiB or more in one value.", size);
  }

  const std::span<std::byte> record = scratch.allocate(size);
  store(record, 0, Head{.seal = sample_checksum, .parts = parts.size()});
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Bytes part = parts[i].bytes;
    store(record, sizeof(Head) + i * sizeof(DirectoryEntry),
          DirectoryEntry{parts[i].tag, static_cast<std::uint32_t>(part.size()), checksum(part)});
    const std::span<std::byte> padded = record.subspan(at, round_up(part.size(), kPartAlignment));
    copy_bytes(part, padded.data());
    std::ranges::fill(padded.subspan(part.size()), std::byte{0});
    at += padded.size();
  }
  return record;
}

std::uint64_t sample_checksum_in(Bytes record) { return load<Head>(record).seal; }

std::uint64_t seal_record(std::span<std::byte> record, std::uint64_t index) {
  const std::uint64_t end = sizeof(Head) + load<Head>(record).parts * sizeof(DirectoryEntry);
  const std::uint64_t seal = checksum(record.first(end).subspan(sizeof(Head::seal)), index);
  store(record, 0, seal);
  return seal;
}

Record::Record(const RandomAccessFile& file, const RecordPlace& place, bool whole, const Limits& limits,
               const ReadContext& context)
    : file_(file), extent_(place.extent), limits_(limits), context_(context) {
  if (!fits(extent_.offset, extent_.size, file.size())) fail_as_corrupt("the record lies beyond the end of the file");
  slice(0, first_read(place, whole).size);
  const auto head = load<Head>(slice(0, sizeof(Head)));
  if (head.parts > extent_.size) fail_as_corrupt("the record's directory is longer than the record");
  const Bytes sealed = slice(0, sizeof(Head) + head.parts * sizeof(DirectoryEntry));
  if (checksum(sealed.subspan(sizeof(Head::seal)), context.index) != head.seal) {
    fail_as_corrupt("the record's checksum is wrong");
  }
  if (place.seal && *place.seal != static_cast<std::uint32_t>(head.seal)) {
    fail_as_corrupt("the record is not the one that was written here");
  }
  directory_ = sealed.subspan(sizeof(Head));
  sort_directory();
}

Extent Record::first_read(const RecordPlace& place, bool whole) {
  return {place.extent.offset, whole ? place.extent.size : std::min(place.extent.size, kFirstRead)};
}

Bytes Record::slice(std::uint64_t offset, std::uint64_t size) {
  if (!fits(offset, size, extent_.size)) fail_as_corrupt("the record is too short");
  if (offset + size > bytes_.size()) {
    check_sample_bytes(offset + size, limits_);
    bytes_ = file_.read({extent_.offset, offset + size}, context_.scratch, context_.io);
  }
  return bytes_.subspan(offset, size);
}

void Record::sort_directory() {
  // Each field has a part, so there are no more fields than parts.
  fields_ = context_.scratch.allocate<FieldPlaces>(directory_.size() / sizeof(DirectoryEntry));
  std::ranges::fill(fields_, FieldPlaces());
  for (Place place = {0, sizeof(Head) + directory_.size()}; place.entry < fields_.size(); ++place.entry) {
    const auto entry = load<DirectoryEntry>(directory_, place.entry * sizeof(DirectoryEntry));
    const std::uint8_t kind = kind_in(entry.tag);
    if (const std::size_t position = entry.tag - tag_of(kind, 0); position < fields_.size()) {
      if (kind == kPlainValue || kind == kZstdValue || kind == kGzipValue) fields_[position].value = place;
      if (kind == kSeekIndex) fields_[position].seek_index = place;
      if (kind == kKey && position == 0) key_ = place;
    }
    place.offset += round_up<std::uint64_t>(entry.size, kPartAlignment);
  }
}

std::optional<Record::Part> Record::read(Place place) {
  const std::optional<Part> part = read_unchecked(place);
  if (part && checksum(part->bytes) != part->checksum) fail_as_corrupt("a value's checksum is wrong");
  return part;
}

std::optional<Record::Part> Record::read_unchecked(Place place) {
  if (place.offset == 0) return std::nullopt;
  const auto entry = load<DirectoryEntry>(directory_, place.entry * sizeof(DirectoryEntry));
  return Part{kind_in(entry.tag), slice(place.offset, entry.size), entry.checksum};
}

Value Record::value(std::size_t position, const Field& field) {
  const FieldPlaces places = position < fields_.size() ? fields_[position] : FieldPlaces();
  const std::optional<Part> part = read(places.value);
  if (!part) fail<SampleError>("The record lacks the field '{}'.", field.name);
  Bytes bytes = part->bytes;
  if (part->kind == kZstdValue)
    bytes = io::unpack_exactly(io::unpack_zstd, bytes, io::zstd_content_size(bytes), limits_, context_.scratch);
  if (part->kind == kGzipValue) {
    if (bytes.size() < sizeof(std::uint64_t)) fail_as_corrupt("a compressed value is too short");
    bytes = io::unpack_exactly(io::unpack_zlib, bytes.subspan(sizeof(std::uint64_t)), load<std::uint64_t>(bytes),
                               limits_, context_.scratch);
  }
  Value value = deserialise(bytes, field);
  if (field.kind == Kind::kImage) {
    const std::optional<Part> index = read_unchecked(places.seek_index);
    const auto file_checksum = part->kind == kPlainValue ? std::optional(part->checksum) : std::nullopt;
    detail::SeekAids{index ? index->bytes : Bytes(), file_checksum}.attach_to(value, context_.scratch);
  }
  return value;
}

std::optional<Shape> Record::shape(std::size_t position, const Field& field) const {
  if (position >= fields_.size() || fields_[position].value.offset == 0 ||
      std::ranges::count(field.shape, kVaries) != 1)
    return std::nullopt;
  const auto entry = load<DirectoryEntry>(directory_, fields_[position].value.entry * sizeof(DirectoryEntry));
  Shape shape = field.shape;
  std::int64_t& length = shape[std::ranges::find(field.shape, kVaries) - field.shape.begin()];
  length = 1;
  const std::uint64_t unit = product(shape, size_of(field.dtype));
  const std::size_t shape_bytes = shape.size() * sizeof(std::int64_t);
  if (kind_in(entry.tag) != kPlainValue || unit == 0 || entry.size < shape_bytes) return std::nullopt;
  length = static_cast<std::int64_t>((entry.size - shape_bytes) / unit);
  return shape;
}

std::optional<std::string_view> Record::key() {
  const std::optional<Part> part = read(key_);
  return part ? std::optional(text_of(part->bytes)) : std::nullopt;
}

}  // namespace dlfeed::formats::lmdb
