#include "formats/archive/format.h"

#include "core/checksum.h"
#include "core/fail.h"
#include "core/text.h"
#include "formats/archive/samples.h"
#include "formats/file_values.h"
#include "formats/zip.h"

namespace dlfeed::formats::archive {
namespace {

class Reader final : public StoredDataset {
 public:
  explicit Reader(const Source& from)
      : StoredDataset(from), archive_(source(), warnings_), samples_(find_samples(archive_, source(), warnings_)) {
    for (const Column& column : samples_.columns) schema_.fields.push_back(column.field);
    schema_.classes = samples_.classes;
    traits_.has_listed_labels = !schema_.classes.empty();
    if (archive_.is_stream()) {
      warnings_.add(
          Warnings::Topic::kSpeed,
          "{0} is compressed as a whole, so each step back in it means reading it again from its start. To shuffle it, "
          "first run `dl-convert {0} NEW.lmdb`.",
          from.name);
    }
  }

  std::uint64_t size() const override { return samples_.keys.size(); }
  Blocks blocks() const override {
    return archive_.keeps_stored_order() ? Blocks{size(), 1} : plain_blocks(size(), source().file->size());
  }
  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(samples_.keys.text), StoredDataset::fingerprint());
  }

  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override {
    return std::string(samples_.keys[index]);
  }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) context.values[field] = read_value(samples_.columns[field], context);
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) {
      const Column& column = samples_.columns[field];
      const std::size_t member = column.members[context.index];
      if (column.encoding != Column::Encoding::kLabels && member != kNoMember) archive_.add_requests(member, requests);
    }
  }

 private:
  Value read_value(const Column& column, ReadContext& context) const {
    const std::size_t member = column.members[context.index];
    if (column.encoding == Column::Encoding::kLabels)
      return Value::scalar(static_cast<std::int64_t>(member), context.scratch);
    if (member == kNoMember)
      fail<SampleError>("It has no file for the field '{}', which other samples have. `fields` can leave that out.",
                        column.field.name);
    const Bytes file = archive_.read(member, context.scratch, context.io);
    context.bytes_read += archive_.member(member).stored_size;
    if (column.encoding == Column::Encoding::kFile) return value_of_file(column.field, file, context.scratch);
    const std::optional<std::int64_t> label = parse_as<std::int64_t>(trim(text_of(file)));
    if (!label)
      fail<SampleError>(
          R"('{}' should hold a whole number, but holds '{}'. For names, set kinds={{"label": "class"}}.)",
          archive_.name(member), text_of(file).substr(0, 40));
    return Value::scalar(*label, context.scratch);
  }

  Archive archive_;
  Samples samples_;
};

bool recognises(const Source& source) {
  if (!source.file) return false;
  // The oldest kind of tar has no mark, and nor has a shard of no bytes.
  const bool is_empty_shard = source.file->size() == 0 && source.is_one_of_several &&
                              (stem_of_tar(source.path.native()) || source.path.extension() == ".zip");
  return starts_like_zip(source.start) || starts_like_tar(source.start) || starts_like_compressed(source.start) ||
         source.path.extension() == ".tar" || is_empty_shard;
}

}  // namespace

const Format kFormat = {
    .name = "tar or zip",
    .recognises = recognises,
    .open = [](const Source& source) -> StoredPtr { return std::make_shared<Reader>(source); },
};

}  // namespace dlfeed::formats::archive
