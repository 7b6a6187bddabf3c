#include "formats/tokens/format.h"

#include "core/boxes.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/npy_header.h"
#include "formats/tokens/megatron_index.h"

namespace dlfeed::formats::tokens {
namespace {

/// A reader whose one field lies in `source().file` as it is, so that any box is one read.
class TokenFile : public StoredDataset {
 public:
  using StoredDataset::StoredDataset;

  Blocks blocks() const final { return plain_blocks(size(), source().file->size()); }
  FieldTraits traits_of(std::size_t /*field*/) const final { return {.has_boxes = true}; }

  void read(ReadContext& context) const final {
    const Box box = box_of_sample(context);
    const Extent extent = extent_of(box, context.io);
    check_sample_bytes(extent.size, source().limits);
    const std::span<std::byte> room = context.room_for(0, extent.size);
    fetch(extent, room, context);
    context.values[0] = Value::array(schema_.fields[0].dtype, without_first_axis(box.size), room);
  }

  void locate(ReadContext& context, ReadRequests& requests) const final {
    locate_box(0, box_of_sample(context), context, requests);
  }

  void read_box(std::size_t /*field*/, const Box& box, std::span<std::byte> into, ReadContext& context) const final {
    fetch(extent_of(box, context.io), into, context);
  }

  void locate_box(std::size_t /*field*/, const Box& box, ReadContext& context, ReadRequests& requests) const final {
    requests.add(*source().file, extent_of(box, context.io));
  }

 protected:
  std::uint64_t width() const { return size_of(schema_.fields[0].dtype); }

 private:
  virtual Extent extent_of(const Box& box, const IoContext& io) const = 0;

  Box box_of_sample(ReadContext& context) const {
    return box_of_samples(context.index, 1, whole_box(shape_of(0, context).value_or(Shape())));
  }

  void fetch(Extent extent, std::span<std::byte> into, ReadContext& context) const {
    if (!fits(extent.offset, extent.size, source().file->size()))
      fail<SampleError>("Its tokens lie beyond the end of {}, or its index is corrupt.", source().file->path());
    source().file->read(extent.offset, into, context.io);
    context.bytes_read += into.size();
  }
};

class RawReader final : public TokenFile {
 public:
  RawReader(const Source& from, DType dtype) : TokenFile(from) {
    if (!from.file)
      fail<ArgumentError>(
          "`dtype` is for files of raw numbers, and {0} is a folder. Name its files, as in '{0}/*.bin'.", from.name);
    if (from.start.starts_with(kNpyMagic) || from.start.starts_with(kMegatronMagic))
      fail<ArgumentError>("{} has a header that says what it holds, so it is not raw numbers. Leave `dtype` out.",
                          from.name);
    if (const FilePtr index = MegatronIndex::find_for(from); index && MegatronIndex(index).dtype() != dtype)
      fail<ArgumentError>("`dtype` is {}, but {} says that its tokens are {}.", name_of(dtype), index->path(),
                          name_of(MegatronIndex(index).dtype()));
    if (from.file->size() % size_of(dtype) != 0) {
      fail<SampleError>(
          "Its size of {} bytes is no multiple of {}, the size of {}. It is truncated, or has another dtype.",
          from.file->size(), size_of(dtype), name_of(dtype));
    }
    schema_.fields = {{from.name_of_only_field("value"), Kind::kArray, dtype}};
  }

  std::uint64_t size() const override { return source().file->size() / width(); }

 private:
  Extent extent_of(const Box& box, const IoContext& /*io*/) const override {
    return {box.start[0] * width(), box.size[0] * width()};
  }
};

class MegatronReader final : public TokenFile {
 public:
  /// `from.file` is the `.bin` file.
  MegatronReader(const Source& from, FilePtr index) : TokenFile(from), index_(std::move(index)) {
    schema_.fields = {{from.name_of_only_field("value"), Kind::kArray, index_.dtype(), {kVaries}}};
    const std::uint64_t end = size() == 0 ? 0 : index_.offset(size() - 1, {}) + index_.length(size() - 1, {}) * width();
    if (end != from.file->size())
      fail<SampleError>("{} has {} bytes, and its index says {}. It is truncated, or the two do not belong together.",
                        from.file->path(), from.file->size(), end);
  }

  std::uint64_t size() const override { return index_.size(); }
  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t /*samples*/) const override {
    return {this, field, index, 1};
  }
  std::optional<Shape> shape_of(std::size_t /*field*/, ReadContext& context) const override {
    return Shape{index_.length(context.index, context.io)};
  }

 private:
  Extent extent_of(const Box& box, const IoContext& io) const override {
    return {index_.offset(box.start[0], io) + box.start[1] * width(), box.size[1] * width()};
  }

  MegatronIndex index_;
};

StoredPtr open_megatron(const Source& source) {
  if (!source.start.starts_with(kMegatronMagic))
    return std::make_shared<MegatronReader>(source, MegatronIndex::find_for(source));
  Source of_tokens = source;
  of_tokens.file = source.file_system->open(of_tokens.path.replace_extension(".bin"));
  return std::make_shared<MegatronReader>(of_tokens, source.file);
}

}  // namespace

const Format kRawFormat = {
    .name = "raw numbers, with `dtype`",
    .recognises = [](const Source& source) { return source.dtype.has_value(); },
    .open = [](const Source& source) -> StoredPtr { return std::make_shared<RawReader>(source, source.dtype.value()); },
};

const Format kMegatronFormat = {
    .name = "Megatron's .bin and .idx",
    .recognises =
        [](const Source& source) {
          return source.start.starts_with(kMegatronMagic) || MegatronIndex::find_for(source) != nullptr;
        },
    .open = open_megatron,
};

}  // namespace dlfeed::formats::tokens
