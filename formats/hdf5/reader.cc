#include "formats/hdf5/reader.h"

#include <deque>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/seek_aids.h"
#include "formats/candidates.h"
#include "formats/hdf5/array.h"
#include "formats/hdf5/foreign_reader.h"
#include "formats/hdf5/layout.h"
#include "formats/hdf5/opening_reads.h"
#include "formats/metadata.h"

namespace dlfeed::formats::hdf5 {
namespace {

/// The text of one of the file's attributes. Empty if it has none of that name.
std::string read_attribute(hid_t file, const char* name, const Limits& limits) {
  if (checked(H5Aexists(file, name)) == 0) return "";
  const Id attribute(H5Aopen(file, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 || H5Tget_size(type) > file_of(file)->size() ||
      H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) != 1) {
    fail<SampleError>("Its metadata is corrupt: the attribute '{}' is not one string.", name);
  }
  check_metadata_size(H5Tget_size(type), limits);
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()));
  return text;
}

/// The size of each of the field's values, or 0 if they vary.
std::uint64_t fixed_bytes_of(const Field& field) {
  return is_flat(field.kind, field.shape) ? 0 : field.shape.elements() * size_of(field.dtype);
}

/// The arrays of one field. A narrow one, such as a label, stays in memory once its checksums have been compared.
class StoredField {
 public:
  StoredField(const std::shared_ptr<Container>& container, hid_t file, const Field& field, std::uint64_t samples,
              const Limits& limits) try
      : field_(field),
        row_bytes_(fixed_bytes_of(field)),
        is_narrow_(io::ResidentRows::is_worth_keeping(samples, row_bytes_)),
        checked_rows_(samples, row_bytes_),
        limits_(limits) {
    const auto open = [&](const char* suffix, Array::Use use, std::uint64_t row_bytes) {
      const Array::Use own_use = is_narrow_ ? Array::Use::kManyRows : use;
      const std::string name = array_name(field_.name) + suffix;
      const Id dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
      // The writer holds values to the limits, and its chunks of many values are small.
      auto array =
          std::make_unique<Array>(container, dataset, describe(dataset, name, "", widest(limits, {})), own_use, limits);
      const Description& found = array->description();
      if (found.element.of != Element::Class::kNumbers || found.shape.empty() || array->row_bytes() != row_bytes ||
          (use == Array::Use::kSingleRows && found.rows() != samples)) {
        fail<SampleError>("The array '{}' is {}, which is not what the metadata says.", name, found.type());
      }
      return array;
    };
    checksums_ = open(kChecksumsSuffix, Array::Use::kSingleRows, sizeof(std::uint64_t));
    if (!is_flat(field_.kind, field_.shape)) {
      values_ = open("", Array::Use::kSingleRows, row_bytes_);
      return;
    }
    values_ = open("", Array::Use::kManyRows, size_of(field_.dtype));
    ends_ = open(kEndsSuffix, Array::Use::kSingleRows, sizeof(std::uint64_t));
    if (field_.kind == Kind::kArray)
      shapes_ = open(kShapesSuffix, Array::Use::kSingleRows, field_.shape.size() * sizeof(std::int64_t));
    if (field_.kind != Kind::kImage) return;
    try {
      if (H5Lexists(file, (array_name(field_.name) + kSeekSuffix).c_str(), H5P_DEFAULT) <= 0) return;
      seek_ends_ = open(kSeekEndsSuffix, Array::Use::kSingleRows, sizeof(std::uint64_t));
      seek_ = open(kSeekSuffix, Array::Use::kManyRows, 1);
    } catch (const SampleError&) {
      // The images open without their indices.
    }
  } catch (const SampleError& error) {
    fail_in_field(field.name, error);
  }

  Value read(std::size_t position, ReadContext& context) const try {
    if (is_narrow_) {
      check_sample_bytes(row_bytes_, limits_);
      const std::span<std::byte> row = context.room_for(position, row_bytes_);
      checked_rows_.read(context.index, row, CheckedLoad{*this, context}, context.io);
      return Value::array(field_.dtype, field_.shape, row);
    }
    const chunks::Rows rows = rows_of(context);
    check_sample_bytes(rows.count * values_->row_bytes(), limits_);
    const std::span<std::byte> bytes = context.room_for(position, rows.count * values_->row_bytes());
    values_->read_numbers(rows, bytes, context);
    Value value = field_.kind == Kind::kArray ? as_array(bytes, context) : string_value(field_.kind, bytes);
    check(value, context.index, number_at(*checksums_, context.index, context));
    if (seek_) detail::SeekAids{read_seek_index(bytes.size(), context)}.attach_to(value, context.scratch);
    return value;
  } catch (const SampleError& error) {
    fail_in_field(field_.name, error);
  }

  /// For a field whose shapes vary.
  Shape shape_at(ReadContext& context) const {
    Shape shape = field_.shape;
    shapes_->read_numbers({context.index, 1}, std::as_writable_bytes(std::span(&shape[0], shape.size())), context);
    if (product(shape) != rows_of(context).count) fail_as_corrupt("the value's size does not fit its shape");
    return shape;
  }

  std::string storage() const { return (ends_ ? "end to end, in " : "") + values_->storage(); }

  void add_requests(ReadContext& context, ReadRequests& requests) const {
    if (is_narrow_ && checked_rows_.keeps(context.index, CheckedLoad{*this, context}, context.io)) return;
    values_->add_requests(rows_of(context), context, requests);
    checksums_->add_requests({context.index, 1}, context, requests);
    if (shapes_) shapes_->add_requests({context.index, 1}, context, requests);
    if (seek_) seek_->add_requests(rows_in(*seek_, *seek_ends_, context), context, requests);
  }

 private:
  [[noreturn]] static void fail_as_corrupt(std::string_view what) {
    fail<SampleError>("The stored bytes are corrupt: {}. Copy or convert the dataset again.", what);
  }

  static void check(const Value& value, std::uint64_t index, std::uint64_t checksum) {
    if (chain_checksum(checksum_of(value), index) != checksum) fail_as_corrupt("the checksum is wrong");
  }

  /// How `checked_rows_` gets rows.
  struct CheckedLoad {
    void operator()(std::uint64_t first, std::uint64_t count, std::span<std::byte> into) const {
      std::vector<std::uint64_t> checksums(count);
      of.values_->read_piece({first, count}, into, context);
      of.checksums_->read_piece({first, count}, std::as_writable_bytes(std::span(checksums)), context);
      for (std::uint64_t row = 0; row < count; ++row) {
        const Bytes bytes = into.subspan(row * of.row_bytes_, of.row_bytes_);
        check(Value::array(of.field_.dtype, of.field_.shape, bytes), first + row, checksums[row]);
      }
    }

    const StoredField& of;
    ReadContext& context;
  };

  static std::uint64_t number_at(const Array& array, std::uint64_t row, ReadContext& context) {
    std::uint64_t number = 0;
    array.read_numbers({row, 1}, std::as_writable_bytes(std::span(&number, 1)), context);
    return number;
  }

  static chunks::Rows rows_in(const Array& flat, const Array& ends, ReadContext& context) {
    const std::uint64_t begin = context.index == 0 ? 0 : number_at(ends, context.index - 1, context);
    const std::uint64_t end = number_at(ends, context.index, context);
    if (begin > end || end > flat.description().rows()) fail_as_corrupt("the value lies outside its array");
    return {begin, end - begin};
  }

  chunks::Rows rows_of(ReadContext& context) const {
    return ends_ ? rows_in(*values_, *ends_, context) : chunks::Rows{context.index, 1};
  }

  /// Reads a sample's seek index, which the decoder checks. Empty if it is corrupt.
  Bytes read_seek_index(std::size_t image_bytes, ReadContext& context) const try {
    const chunks::Rows rows = rows_in(*seek_, *seek_ends_, context);
    if (rows.count == 0 || rows.count > image_bytes) return {};
    const std::span<std::byte> index = context.scratch.allocate(rows.count);
    seek_->read_numbers(rows, index, context);
    return index;
  } catch (const SampleError&) {
    return {};
  }

  Value as_array(Bytes bytes, ReadContext& context) const try {
    Shape shape = field_.shape;
    if (shapes_)
      shapes_->read_numbers({context.index, 1}, std::as_writable_bytes(std::span(&shape[0], shape.size())), context);
    return Value::array(field_.dtype, shape, bytes);
  } catch (const ArgumentError&) {
    fail_as_corrupt("the value's size does not fit its shape");
  }

  Field field_;
  std::uint64_t row_bytes_;
  bool is_narrow_;
  io::ResidentRows checked_rows_;
  const Limits& limits_;
  std::unique_ptr<Array> values_;
  std::unique_ptr<Array> checksums_;
  std::unique_ptr<Array> ends_;
  std::unique_ptr<Array> shapes_;
  std::unique_ptr<Array> seek_;
  std::unique_ptr<Array> seek_ends_;
};

class Reader final : public ConvertedDataset {
 public:
  Reader(const Source& from, const std::shared_ptr<Container>& container, hid_t file, Metadata metadata)
      : ConvertedDataset(from, std::move(metadata)) {
    if (size() == 0) return;
    for (const Field& field : schema().fields) fields_.emplace_back(container, file, field, size(), source().limits);
    fields_.emplace_back(container, file, Field{std::string(kKeysArray), Kind::kText}, size(), source().limits);
  }

  std::string storage_of(std::size_t field) const override { return fields_.empty() ? "" : fields_[field].storage(); }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) context.values[field] = fields_[field].read(field, context);
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) fields_[field].add_requests(context, requests);
  }

  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const override {
    const Field& type = schema_.fields[field];
    if (type.kind != Kind::kArray) return std::nullopt;
    return has_varying_axis(type.shape) ? fields_[field].shape_at(context) : type.shape;
  }

 private:
  std::string stored_key(ReadContext& context) const override {
    return std::string(fields_.back().read(0, context).as_text());
  }

  /// One for each field of the schema, and then one for the keys.
  std::deque<StoredField> fields_;
};

StoredPtr open_file(const Source& source, const std::shared_ptr<Container>& container) {
  const Id file = container->open();
  const std::string json = read_attribute(file, kMetadataAttribute, source.limits);
  const std::string json_checksum = read_attribute(file, kMetadataChecksumAttribute, source.limits);
  if (json.empty() && json_checksum.empty()) return open_foreign(source, container, file);
  try {
    if (source.file->traits().is_remote)
      prefetch_opening_reads(*source.file, read_attribute(file, kOpeningReadsAttribute, source.limits));
  } catch (const SampleError&) {
    // It opens without that hint.
  }
  return std::make_shared<Reader>(source, container, file, parse_metadata(json, json_checksum, source.limits));
}

}  // namespace

bool is_our_dataset(const Source& source) try {
  Container container(source);
  const Container::Visit visit(container);
  return checked(H5Aexists(container.open(), kMetadataAttribute)) > 0;
} catch (const NewerFormatError&) {
  return false;
} catch (const SampleError&) {
  return true;
}

StoredPtr open_dataset(const Source& source) {
  const auto container = std::make_shared<Container>(source);
  // Shards share the library's lock, and should not wait for the storage under it.
  source.file->prefetch({0, std::uint64_t{64} << 10});
  prefetch_end_if_remote(*source.file);
  const Container::Visit visit(*container);
  container->note_progress = [&source] { source.note_entry(); };
  std::string detail;
  try {
    StoredPtr dataset = open_file(source, container);
    container->note_progress = [] {};
    if (!container->size_before_truncation()) return dataset;
    detail = fmt::format("Its fields are {}.",
                         quoted_list(dataset->schema().fields, [](const Field& field) { return field.name; }));
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    if (!container->size_before_truncation()) throw;
    detail = error.what();
  }
  fail<SampleError>("The file is truncated: it has {} of its {} bytes. Copy it again. {}", source.file->size(),
                    *container->size_before_truncation(), detail);
}

}  // namespace dlfeed::formats::hdf5
