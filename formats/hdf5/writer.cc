#include "formats/hdf5/writer.h"

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/seek_aids.h"
#include "formats/hdf5/appender.h"
#include "formats/hdf5/layout.h"
#include "formats/hdf5/opening_reads.h"
#include "formats/metadata.h"

namespace dlfeed::formats::hdf5 {
namespace {

// Part of a chunk can be read where it is not compressed, so those chunks are large, and their index small.
constexpr std::size_t kFlatChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kSmallChunkBytes = std::size_t{64} << 10;

/// Rows from this size on have a chunk each. Narrower ones share one, and are never compressed.
std::size_t narrowest_chunk(Compression compression) { return compression == Compression::kNone ? 4096 : 512; }

/// What `pack` puts before each value. A compressed copy of it and a seek index may follow the value.
struct Header {
  Kind kind;
  DType dtype;
  Shape shape;
  std::uint64_t checksum;
  std::size_t size;
  std::size_t packed_size = 0;
  std::size_t index_size = 0;
};

Header header_of(const Value& value) {
  return {value.kind(), value.dtype(), value.shape(), checksum_of(value), value.data().size()};
}

template <typename T>
Bytes bytes_of_number(const T& number) {
  return std::as_bytes(std::span(&number, 1));
}

/// The seek indices of one field, end to end. A sample with none has no bytes there.
class SeekWriter {
 public:
  SeekWriter(hid_t file, std::uint64_t samples_before)
      : indices_(file, DType::kUInt8, {}, kSmallChunkBytes), ends_(file, DType::kUInt64, {}, kSmallChunkBytes) {
    for (std::uint64_t i = 0; i < samples_before; ++i) append({});
  }

  void append(Bytes index) {
    indices_.append(index);
    end_ += index.size();
    ends_.append(bytes_of_number(end_));
  }

  void finish(const std::string& name) {
    indices_.finish(name + kSeekSuffix);
    ends_.finish(name + kSeekEndsSuffix);
  }

 private:
  Appender indices_;
  Appender ends_;
  std::uint64_t end_ = 0;
};

/// The arrays of one field. Values get a row each for as long as they have one shape, and are then laid end to end.
class FieldWriter {
 public:
  FieldWriter(hid_t file, const Header& first, Compression compression)
      : file_(file), first_(first), compression_(compression), checksums_(file, DType::kUInt64, {}, kSmallChunkBytes) {
    if (is_flat(first.kind, first.shape)) {
      start_flat();
    } else if (first.size >= narrowest_chunk(compression)) {
      values_.emplace(file, first.dtype, first.shape, first.size, compression);
    } else {
      values_.emplace(file, first.dtype, first.shape, kSmallChunkBytes);
    }
  }

  void append(const Header& header, Bytes value, Bytes packed, Bytes index) {
    if (!seek_ && !index.empty()) seek_.emplace(file_, samples_);
    if (seek_) seek_->append(index);
    if (!ends_ && header.shape != first_.shape) flatten();
    if (ends_) {
      append_flat(header.shape, value);
    } else if (values_->has_one_row_in_chunk()) {
      values_->append_chunk(value, packed.empty() ? std::nullopt : std::optional(packed));
    } else {
      values_->append(value);
    }
    checksums_.append(bytes_of_number(chain_checksum(header.checksum, samples_++)));
  }

  /// `field` may allow more shapes than were met.
  void finish(const Field& field) {
    if (!ends_ && is_flat(field.kind, field.shape)) flatten();
    if (ends_ && !is_flat(field.kind, field.shape))
      fail("The values of '{}' do not have the shape that was promised.", field.name);
    const std::string name = array_name(field.name);
    values_->finish(name);
    checksums_.finish(name + kChecksumsSuffix);
    if (ends_) ends_->finish(name + kEndsSuffix);
    if (shapes_) shapes_->finish(name + kShapesSuffix);
    if (seek_) seek_->finish(name);
  }

 private:
  void start_flat() {
    values_.emplace(file_, first_.dtype, Shape(),
                    compression_ == Compression::kNone ? kFlatChunkBytes : kSmallChunkBytes, compression_);
    ends_.emplace(file_, DType::kUInt64, Shape(), kSmallChunkBytes);
    if (first_.kind == Kind::kArray)
      shapes_.emplace(file_, DType::kInt64, Shape{static_cast<std::int64_t>(first_.shape.size())}, kSmallChunkBytes);
  }

  void flatten() {
    Appender old = std::move(*values_);
    start_flat();
    old.read_back([&](Bytes rows) {
      for (; !rows.empty(); rows = rows.subspan(first_.size)) append_flat(first_.shape, rows.first(first_.size));
    });
  }

  void append_flat(const Shape& shape, Bytes value) {
    values_->append(value);
    elements_ += value.size() / size_of(first_.dtype);
    ends_->append(bytes_of_number(elements_));
    if (shapes_) shapes_->append(std::as_bytes(std::span(shape.begin(), shape.end())));
  }

  hid_t file_;
  Header first_;
  Compression compression_;
  Appender checksums_;
  std::optional<Appender> values_;
  std::optional<Appender> ends_;
  std::optional<Appender> shapes_;
  std::optional<SeekWriter> seek_;
  std::uint64_t samples_ = 0;
  std::uint64_t elements_ = 0;
};

Id access_for_writing() {
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  // The structures of HDF5 1.10 have checksums, and an index of chunks that is made for appending.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  // A forked child would keep the lock, and so keep h5py from the finished file.
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

Id create_file(const std::filesystem::path& path) {
  const Lock lock;
  const Id creation(H5Pcreate(H5P_FILE_CREATE));
  checked(H5Pset_obj_track_times(creation, false));
  return Id(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation, access_for_writing()));
}

void write_attribute(hid_t file, const char* name, const std::string& text) {
  const Id type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, text.size()));
  checked(H5Tset_strpad(type, H5T_STR_NULLPAD));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  checked(H5Awrite(Id(H5Acreate2(file, name, type, Id(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT)), type,
                   text.data()));
}

class Hdf5Writer final : public FormatWriter {
 public:
  Hdf5Writer(const std::filesystem::path& path, const WriterOptions& options)
      : path_(path), compression_(options.compress), limits_(options.limits) {
    writing([&] { file_ = create_file(path); });
  }

  std::span<std::byte> pack(std::span<const Value> values, std::optional<std::string_view> key,
                            Scratch& scratch) const override {
    struct Part {
      Header header;
      Bytes value;
      Bytes packed;
      Bytes index;
    };
    const std::span<Part> parts = scratch.allocate<Part>(values.size() + (key ? 1 : 0));
    std::size_t size = 1;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Value value = i < values.size() ? values[i] : Value::text(*key);
      check_sample_bytes(value.data().size(), limits_);
      if (value.data().size() >> 32 != 0)
        fail<SampleError>("It has {} bytes, and an HDF5 chunk cannot hold 4 GiB or more.", value.data().size());
      // With the samples' axis, a reader would refuse it.
      if (value.shape().size() + 1 >= Shape::kMaxRank)
        fail<ArgumentError>("An array in HDF5 can have at most {} axes. Use LMDB.", Shape::kMaxRank - 2);
      const bool may_be_chunk = value.kind() == Kind::kArray && value.data().size() >= narrowest_chunk(compression_);
      parts[i] = {header_of(value), value.data(),
                  may_be_chunk ? io::compress(value.data(), compression_, scratch).value_or(Bytes()) : Bytes(),
                  detail::SeekAids::of(value).stored_index};
      parts[i].header.index_size = parts[i].index.size();
      parts[i].header.packed_size = parts[i].packed.size();
      size += sizeof(Header) + parts[i].value.size() + parts[i].packed.size() + parts[i].index.size();
    }

    const std::span<std::byte> packed = scratch.allocate(size);
    packed[0] = std::byte{key.has_value()};
    std::byte* to = packed.data() + 1;
    for (const Part& part : parts) {
      for (const Bytes bytes : {bytes_of_number(part.header), part.value, part.packed, part.index})
        to = std::ranges::copy(bytes, to).out;
    }
    return packed;
  }

  void append(std::span<std::byte> packed) override {
    const bool has_key = packed[0] != std::byte{0};
    std::uint64_t sample_checksum = 0;
    writing([&] {
      std::size_t field = 0;
      for (Bytes rest = packed.subspan(1); !rest.empty(); ++field) {
        const auto header = load<Header>(rest);
        rest = rest.subspan(sizeof(Header));
        const auto take = [&](std::size_t size) { return std::exchange(rest, rest.subspan(size)).first(size); };
        const Bytes value = take(header.size);
        const Bytes compressed = take(header.packed_size);
        append_value(field, header, value, compressed, take(header.index_size));
        const bool is_image = header.kind == Kind::kImage;
        const bool is_key = has_key && rest.empty();
        const auto original = is_image ? original_checksum_of(value) : std::nullopt;
        if (!is_key) sample_checksum = chain_checksum(sample_checksum, original.value_or(header.checksum));
        metadata_.has_tiles = metadata_.has_tiles || (is_image && is_tiled(value));
      }
      if (!has_key) {
        const std::string index = std::to_string(metadata_.samples);
        append_value(field, header_of(Value::text(index)), bytes_of(index), {}, {});
      }
    });
    metadata_.content = chain_checksum(metadata_.content, sample_checksum);
    ++metadata_.samples;
  }

  void finish(const Schema& schema, const std::optional<ShardMark>& shard) override {
    metadata_.schema = schema;
    metadata_.shard = shard;
    const std::string json = to_json(metadata_);
    writing([&] {
      for (std::size_t i = 0; i < fields_.size(); ++i) {
        fields_[i].finish(i < schema.fields.size() ? schema.fields[i] : Field{std::string(kKeysArray), Kind::kText});
      }
      const Lock lock;
      write_attribute(file_, kMetadataAttribute, json);
      write_attribute(file_, kMetadataChecksumAttribute, checksum_text(json));
      checked(H5Fclose(file_.release()));
    });
    writing([&] { add_opening_reads(); });
  }

 private:
  void add_opening_reads() const {
    // A smaller file opens in a few reads anyway.
    constexpr std::uint64_t kFewestBytes = std::uint64_t{4} << 20;
    const std::string list =
        io::local_files()->stat(path_).size < kFewestBytes ? "" : list_opening_reads(path_, limits_);
    if (list.empty()) return;
    const Lock lock;
    Id file(H5Fopen(path_.c_str(), H5F_ACC_RDWR, access_for_writing()));
    write_attribute(file, kOpeningReadsAttribute, list);
    checked(H5Fclose(file.release()));
  }

  /// A failure of the library here is no fault of a sample.
  template <typename Work>
  void writing(Work work) try {
    work();
  } catch (const SampleError& error) {
    fail<IoError>("Cannot write {}. {}", path_.string(), error.what());
  } catch (const IoError& error) {
    fail_io(error.code(), "Cannot write {}. {}", path_.string(), error.what());
  }

  void append_value(std::size_t field, const Header& header, Bytes value, Bytes packed, Bytes index) {
    if (field == fields_.size()) fields_.emplace_back(file_, header, compression_);
    fields_[field].append(header, value, packed, index);
  }

  std::filesystem::path path_;
  Compression compression_;
  Limits limits_;
  Id file_;
  /// A writer for each field, and then one for the keys.
  std::vector<FieldWriter> fields_;
  Metadata metadata_;
};

}  // namespace

std::unique_ptr<FormatWriter> create_dataset(const std::filesystem::path& path, const WriterOptions& options) {
  return std::make_unique<Hdf5Writer>(path, options);
}

}  // namespace dlfeed::formats::hdf5
