#include "formats/numpy/format.h"

#include <algorithm>
#include <deque>

#include "chunks/cached_blocks.h"
#include "chunks/plain_array.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/candidates.h"
#include "formats/npy_header.h"
#include "formats/zip.h"
#include "io/resident_rows.h"

namespace dlfeed::formats::numpy {
namespace {

constexpr std::string_view kExtension = ".npy";

NpyHeader header_of(const RandomAccessFile& file, const Member& member) {
  Scratch scratch;
  NpyHeader header = NpyHeader::parse(read_start(file, member, kLongestNpyHeader, scratch), member.size);
  if (header.element != NpyHeader::Element::kNumber && header.shape.size() > 1) {
    fail<SampleError>("It holds strings of the shape {}, and a field can have only one in each sample.",
                      to_string(header.shape));
  }
  return header;
}

/// One array of a file, which must outlive it. A `.npy` file is like a member that fills a whole archive.
class Column {
 public:
  Column(const RandomAccessFile& file, const Member& member, const NpyHeader& header, const Limits& limits)
      : file_(file),
        member_(member),
        header_(header),
        limits_(limits),
        row_bytes_(rows() == 0 ? 0 : header.bytes() / rows()),
        kept_(rows(), row_bytes_) {
    for (std::size_t axis = 1; axis < header.shape.size(); ++axis) row_shape_.push_back(header.shape[axis]);
    if (is_read_whole() && member.size > limits.sample_bytes) {
      fail<SampleError>("It is {}, so all of it must be in memory, and it has {} bytes, {}",
                        header.is_fortran ? "in Fortran's order" : "compressed", member.size,
                        over_limit("sample_bytes", limits.sample_bytes));
    }
  }

  std::uint64_t rows() const { return static_cast<std::uint64_t>(header_.shape[0]); }
  std::uint64_t bytes() const { return header_.bytes(); }
  bool is_read_whole() const { return header_.is_fortran || member_.method != Member::Method::kPlain; }

  Field field(const std::string& name) const {
    return header_.element == NpyHeader::Element::kNumber ? Field{name, Kind::kArray, header_.dtype, row_shape_}
                                                          : Field{name, Kind::kText};
  }

  /// The function that ResidentRows loads rows with.
  auto loading(ReadContext& context) const {
    return [this, &context](std::uint64_t first, std::uint64_t /*count*/, std::span<std::byte> into) {
      load(first, into, context);
    };
  }

  Value read(std::size_t position, ReadContext& context) const {
    check_sample_bytes(row_bytes_, limits_);
    const std::span<std::byte> row = context.room_for(position, row_bytes_);
    kept_.read(context.index, row, loading(context), context.io);
    return header_.value_of(row, row_shape_, context.scratch);
  }

  void add_requests(ReadContext& context, ReadRequests& requests) const {
    if (!is_read_whole() && !kept_.keeps(context.index, loading(context), context.io))
      requests.add(file_, {offset_of(context.index), row_bytes_});
  }

  bool has_boxes() const { return header_.element == NpyHeader::Element::kNumber && !is_read_whole(); }
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const {
    header_.read_box(file_, member_.offset, box, into, context);
  }
  void locate_box(const Box& box, ReadRequests& requests) const {
    chunks::PlainArray{file_, offset_of(0), header_.shape, header_.element_bytes}.add_requests(box, requests);
  }

 private:
  std::uint64_t offset_of(std::uint64_t row) const { return member_.offset + header_.offset + row * row_bytes_; }

  void load(std::uint64_t first, std::span<std::byte> into, ReadContext& context) const {
    if (is_read_whole())
      return copy_bytes(Bytes(*whole(context)).subspan(first * row_bytes_, into.size()), into.data());
    file_.read(offset_of(first), into, context.io);
    context.bytes_read += into.size();
  }

  chunks::CachedBlocks::Block whole(ReadContext& context) const {
    return cache_.get(
        0, true,
        [&] {
          Scratch scratch;
          std::vector<std::byte> elements(bytes());
          header_.order_rows(read_member(file_, member_, limits_, scratch, context.io).subspan(header_.offset),
                             elements);
          context.bytes_read += member_.stored_size;
          return elements;
        },
        context.io);
  }

  const RandomAccessFile& file_;
  Member member_;
  NpyHeader header_;
  const Limits& limits_;
  Shape row_shape_;
  std::size_t row_bytes_;
  io::ResidentRows kept_;
  chunks::CachedBlocks cache_;
};

/// The file's own name. Shards must agree in it, and so lose their numbers.
std::string name_after_file(const Source& source) {
  std::string name = source.path.stem();
  if (source.is_one_of_several) name.erase(std::min(name.find_first_of("0123456789"), name.size()));
  if (source.is_one_of_several) name.erase(name.find_last_not_of("-_. ") + 1);
  return name.empty() || name.starts_with('_') || name.find('@') != std::string::npos || !is_utf8(name) ? "value"
                                                                                                        : name;
}

class Reader final : public StoredDataset {
 public:
  explicit Reader(const Source& from) : StoredDataset(from) {
    if (from.start.starts_with(kNpyMagic)) {
      add(from.name_of_only_field(name_after_file(from)),
          {.size = from.file->size(), .stored_size = from.file->size()});
    } else {
      add_members();
    }
    traits_.has_field_order = false;
    std::uint64_t bytes = 0;
    std::uint64_t whole_bytes = 0;
    for (const Column& column : columns_) (column.is_read_whole() ? whole_bytes : bytes) += column.bytes();
    blocks_ = whole_bytes == 0 || size() == 0 ? plain_blocks(size(), bytes) : costly_blocks(size(), whole_bytes);
    if (whole_bytes != 0 && from.is_one_of_several) {
      warnings_.add(
          Warnings::Topic::kSpeed,
          "{} is compressed, or in Fortran's order, so reading one sample unpacks all {} of it, unless the chunk cache "
          "holds them. Rewrite the shards with dl-convert, or shuffle them with dlfeed.BlockSampler.",
          from.name, size_text(whole_bytes));
    }
  }

  std::uint64_t size() const override { return columns_[0].rows(); }
  Blocks blocks() const override { return blocks_; }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) {
      naming_field(schema_.fields[field].name, [&] { context.values[field] = columns_[field].read(field, context); });
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) columns_[field].add_requests(context, requests);
  }

  FieldTraits traits_of(std::size_t field) const override { return {columns_[field].has_boxes()}; }
  void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const override {
    columns_[field].read_box(box, into, context);
  }
  void locate_box(std::size_t field, const Box& box, ReadContext& /*context*/, ReadRequests& requests) const override {
    columns_[field].locate_box(box, requests);
  }

 private:
  template <typename Work>
  static void naming_field(const std::string& name, Work work) try {
    work();
  } catch (const SampleError& error) {
    fail_in_field(name, error);
  }

  void add(const std::string& name, const Member& member) {
    const RandomAccessFile& file = *source().file;
    naming_field(name, [&] {
      const NpyHeader header = header_of(file, member);
      if (header.shape.empty()) fail<SampleError>("It is a scalar, with no axis of samples.");
      columns_.emplace_back(file, past_header(file, member), header, source().limits);
    });
    schema_.fields.push_back(columns_.back().field(name));
    if (columns_.back().rows() != size())
      fail_on_unequal_lengths(schema_.fields[0].name, size(), name, columns_.back().rows());
  }

  Candidate candidate_of(std::string_view name, const Member& member) const {
    Candidate candidate = {
        .path = std::string(name.substr(0, name.size() - (name.ends_with(kExtension) ? kExtension.size() : 0)))};
    try {
      const NpyHeader header = header_of(*source().file, member);
      if (!header.shape.empty()) candidate.length = header.shape[0];
      for (std::size_t axis = 1; axis < header.shape.size(); ++axis) candidate.row_shape.push_back(header.shape[axis]);
      candidate.type =
          fmt::format("{} {}", header.element == NpyHeader::Element::kNumber ? name_of(header.dtype) : "strings",
                      to_string(header.shape));
    } catch (const SampleError& error) {
      candidate.obstacle = error.what();
    }
    return candidate;
  }

  void add_members() {
    const Contents contents = list_zip(*source().file);
    std::vector<Candidate> candidates;
    candidates.reserve(contents.members.size());
    for (std::size_t i = 0; i < contents.members.size(); ++i)
      candidates.push_back(candidate_of(contents.names[i], contents.members[i]));
    for (const std::string& name :
         source().fields.empty() ? choose_candidates(candidates, source(), warnings_) : source().stored_names()) {
      const auto found = std::ranges::find(candidates, name, &Candidate::path);
      if (found == candidates.end())
        fail<ArgumentError>("{}: there is no array '{}'. It holds:{}", source().name, name,
                            list_candidates(candidates));
      add(name, contents.members[static_cast<std::size_t>(found - candidates.begin())]);
    }
  }

  std::deque<Column> columns_;
  Blocks blocks_;
};

}  // namespace

const Format kFormat = {
    .name = "NumPy's .npy and .npz",
    .recognises =
        [](const Source& source) {
          return source.start.starts_with(kNpyMagic) || first_name_in_zip(source.start).ends_with(kExtension);
        },
    .open = [](const Source& source) -> StoredPtr { return std::make_shared<Reader>(source); },
};

}  // namespace dlfeed::formats::numpy
