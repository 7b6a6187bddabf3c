#include <algorithm>

#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/candidates.h"
#include "formats/joined_dataset.h"
#include "formats/zarr/column.h"
#include "formats/zarr/format.h"

namespace dlfeed::formats::zarr {
namespace {

Candidate candidate_of(const std::string& path, const Json& metadata, const Limits& limits) try {
  const Layout layout = parse_array(metadata, limits);
  const std::string type = type_of(layout.type(/*of_whole=*/true));
  if (layout.is_scalar) return {.path = path, .type = type};
  check_makes_samples(layout, /*is_read_whole=*/false);
  return {.path = path, .length = layout.shape[0], .type = type, .row_shape = without_first_axis(layout.shape)};
} catch (const SampleError& error) {
  return {.path = path, .obstacle = error.what()};
}

std::vector<Candidate> candidates_in(Hierarchy& hierarchy, const Limits& limits) {
  std::vector<Candidate> candidates;
  for (const std::string& path : hierarchy.arrays_in(""))
    candidates.push_back(candidate_of(path, *hierarchy.array_at(path), limits));
  return candidates;
}

class Reader final : public JoinedDataset {
 public:
  explicit Reader(const Source& from) : JoinedDataset(from) {
    Hierarchy hierarchy(source());
    root_file_ = hierarchy.root_file();
    if (hierarchy.array_at("") != nullptr) {
      add(from.name_of_only_field("value"), "", hierarchy);
    } else if (from.fields.empty()) {
      for (const std::string& path : choose_candidates(candidates_in(hierarchy, from.limits), from, warnings_))
        add(std::string(last_name(path)), path, hierarchy);
    } else {
      for (const std::string& name : from.stored_names()) {
        const std::string pattern = name.substr(name.starts_with('/') ? 1 : 0);
        if (!add(name, pattern, hierarchy))
          add(name, path_of_short_name(name, candidates_in(hierarchy, from.limits), from), hierarchy);
      }
    }
    weigh_chunks();
  }

  std::string storage_of(std::size_t field) const override { return columns_[field].layout().storage(); }
  Blocks blocks() const override { return blocks_; }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) context.values[field] = columns_[field].read(field, context);
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) columns_[field].locate(context, requests);
  }

  FieldTraits traits_of(std::size_t field) const override { return {columns_[field].has_boxes()}; }
  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const override {
    return columns_[field].joined().part_at(context.index).type.shape;
  }
  void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const override {
    columns_[field].read_box(box, into, context);
  }
  void locate_box(std::size_t field, const Box& box, ReadContext& context, ReadRequests& requests) const override {
    columns_[field].locate_box(box, context, requests);
  }

 private:
  /// False if no array fits the pattern.
  bool add(const std::string& name, const std::string& pattern, Hierarchy& hierarchy) {
    const Column& column = columns_.emplace_back(name, pattern, hierarchy, root_file_, source());
    if (column.empty()) {
      columns_.pop_back();
      return false;
    }
    add_field(column.field(), column.joined());
    return true;
  }

  /// Finds the blocks, and warns of chunks that make shuffled reading slow.
  void weigh_chunks() {
    // The cache soon holds all of a smaller array.
    constexpr std::uint64_t kSmallArray = std::uint64_t{64} << 20;
    std::uint64_t rows = 0;
    std::uint64_t sample_bytes = 0;
    std::uint64_t decoded_bytes = 0;
    for (const Column& column : columns_) {
      const Layout& layout = column.layout();
      const bool is_read_whole = column.joined().has_whole_arrays();
      const std::uint64_t row_bytes =
          product(layout.type(is_read_whole).shape, std::max<std::size_t>(layout.element.element_bytes, 1));
      const std::uint64_t spanned = std::min(layout.chunk[0], layout.shape[0]);
      sample_bytes += row_bytes;
      if (is_read_whole || spanned < 2 || product(std::array{size()}, row_bytes) <= kSmallArray) continue;
      rows = std::max(rows, spanned);
      decoded_bytes += spanned * row_bytes;
      if (!is_costly_to_shuffle(spanned, spanned * row_bytes)) continue;
      warnings_.add(Warnings::Topic::kSpeed,
                    "{0}: the chunks of '{1}' have the shape {2}, and so span {3} samples. Shuffled reading decodes "
                    "{4} to get one of them, unless "
                    "the chunk cache holds them. Rewrite it with `dl-convert {0} NEW.h5`, or shuffle it with "
                    "dlfeed.BlockSampler.",
                    source().name, column.field().name, to_string(layout.chunk), spanned,
                    size_text(spanned * row_bytes));
    }
    blocks_ = rows == 0 ? plain_blocks(1, sample_bytes)
                        : costly_blocks(rows, std::min(decoded_bytes, source().limits.sample_bytes));
  }

  std::string root_file_;
  std::deque<Column> columns_;
  Blocks blocks_;
};

}  // namespace

StoredPtr open_reader(const Source& source) {
  Source of_root = source;
  if (is_metadata_file(source)) of_root.path = source.path.parent_path();
  return std::make_shared<Reader>(of_root);
}

}  // namespace dlfeed::formats::zarr
