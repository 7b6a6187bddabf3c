#include "formats/hdf5/foreign_reader.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "formats/candidates.h"
#include "formats/hdf5/column.h"
#include "formats/joined_dataset.h"

namespace dlfeed::formats::hdf5 {
namespace {

/// netCDF-4 makes an array that is never written for each dimension, and says so in an attribute.
bool is_netcdf_dimension(hid_t dataset) {
  if (H5Aexists(dataset, "NAME") <= 0) return false;
  const Id attribute(H5Aopen(dataset, "NAME", H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  std::array<char, 128> name{};
  return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 && H5Tget_size(type) < name.size() &&
         H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))) == 1 && H5Aread(attribute, type, name.data()) >= 0 &&
         std::string_view(name.data()).starts_with("This is a netCDF dimension but not a netCDF variable");
}

Candidate candidate_of(const Match& match, const Limits& limits) try {
  if (match.dataset < 0) return {.path = match.path, .obstacle = "It is a link to something that is missing."};
  const Description array = describe(match.dataset, match.path, "", limits);
  if (array.shape.empty()) return {.path = match.path, .type = array.type()};
  check_makes_samples(array, false);
  Candidate candidate = {match.path, array.rows(), array.type()};
  for (const hsize_t length : std::span(array.shape).subspan(1))
    candidate.row_shape.push_back(static_cast<std::int64_t>(length));
  return candidate;
} catch (const SampleError& error) {
  return {.path = match.path, .obstacle = error.what()};
}

std::vector<Candidate> candidates_in(hid_t file, const Limits& limits) {
  // Arrays in several groups are an error, for which a few are enough.
  constexpr std::size_t kEnough = 200;
  std::vector<Candidate> candidates;
  std::set<std::string> groups;
  search(file, "**", limits, [&](const Match& match) {
    if (match.dataset >= 0 && is_netcdf_dimension(match.dataset)) return true;
    candidates.push_back(candidate_of(match, limits));
    if (candidates.back().length) groups.emplace(group_of(match.path));
    return groups.size() < 2 || candidates.size() < kEnough;
  });
  return candidates;
}

class ForeignReader final : public JoinedDataset {
 public:
  ForeignReader(const Source& from, const std::shared_ptr<Container>& container, hid_t file) : JoinedDataset(from) {
    from.fields.empty() ? add_default_fields(container, file) : add_chosen_fields(container, file);
    for (Column& column : columns_) {
      column.finish();
      if (const auto lost = container->size_before_truncation() ? column.first_sample_lost() : std::nullopt) {
        fail<SampleError>("The field '{}' is lost from sample {} on.", column.field().name, *lost);
      }
      add_field(column.field(), column.joined());
    }
    weigh_chunks();
  }

  std::string storage_of(std::size_t field) const override { return columns_[field].storage(); }
  Blocks blocks() const override { return blocks_; }

  void read(ReadContext& context) const override {
    for (const std::size_t field : context.wanted) context.values[field] = columns_[field].read(field, context);
  }

  FieldTraits traits_of(std::size_t field) const override { return {columns_[field].has_boxes()}; }
  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const override {
    return columns_[field].shape_of(context);
  }
  void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const override {
    columns_[field].read_box(box, into, context);
  }
  void locate_box(std::size_t field, const Box& box, ReadContext& context, ReadRequests& requests) const override {
    columns_[field].locate_box(box, context, requests);
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for (const std::size_t field : context.wanted) columns_[field].add_requests(context, requests);
  }

 private:
  void add_array(std::string name, const std::string& path, const std::shared_ptr<Container>& container, hid_t file) {
    columns_.emplace_back(std::move(name), false, source())
        .add(container, {path, "", 0, "", Id(H5Dopen2(file, path.c_str(), H5P_DEFAULT))});
  }

  void add_default_fields(const std::shared_ptr<Container>& container, hid_t file) {
    for (const std::string& path : choose_candidates(candidates_in(file, source().limits), source(), warnings_)) {
      add_array(std::string(last_name(path)), path, container, file);
    }
  }

  void add_chosen_fields(const std::shared_ptr<Container>& container, hid_t file) {
    for (const std::string& pattern : source().stored_names()) {
      Column column(pattern, pattern.find("**") != std::string::npos, source());
      search(file, pattern, source().limits, [&](const Match& match) {
        column.add(container, match);
        return true;
      });
      if (column.empty()) {
        add_array(pattern, path_of_short_name(pattern, candidates_in(file, source().limits), source()), container,
                  file);
      } else {
        columns_.push_back(std::move(column));
      }
    }
  }

  /// Finds the blocks, and warns of chunks that make shuffled reading slow.
  void weigh_chunks() {
    std::uint64_t sample_bytes = 0;
    std::uint64_t decoded_bytes = 0;
    std::uint64_t rows = 0;
    for (const Column& column : columns_) {
      const Array* array = column.typical_array();
      sample_bytes += array != nullptr ? array->row_bytes() : source().file->size() / size();
      if (array == nullptr || array->description().chunk.empty() ||
          io::ResidentRows::is_worth_keeping(size(), array->row_bytes()))
        continue;
      const std::uint64_t spanned = std::min<std::uint64_t>(array->description().chunk[0], array->description().rows());
      if (spanned < 2) continue;
      warn_of_costly_chunks(*array, spanned);
      if (array->description().filters.empty()) continue;
      rows = std::max(rows, spanned);
      decoded_bytes += spanned * array->row_bytes();
    }
    blocks_ = rows == 0 ? plain_blocks(1, sample_bytes) : costly_blocks(rows, decoded_bytes);
  }

  void warn_of_costly_chunks(const Array& array, std::uint64_t spanned) {
    const Description& description = array.description();
    Shape chunk;
    std::uint64_t pieces = 1;
    for (std::size_t axis = 0; axis < description.chunk.size(); ++axis) {
      chunk.push_back(static_cast<std::int64_t>(description.chunk[axis]));
      if (axis > 0) pieces *= divide_up(description.shape[axis], description.chunk[axis]);
    }
    const bool is_filtered = !description.filters.empty();
    if (!is_costly_to_shuffle(spanned, spanned * array.row_bytes()) || (!is_filtered && pieces < 4)) return;
    const std::string cost = is_filtered
                                 ? fmt::format("decompresses {} to get one of {}, unless the chunk cache holds them",
                                               size_text(spanned * array.row_bytes()), size_text(array.row_bytes()))
                                 : fmt::format("takes {} reads of the storage for each", pieces);
    warnings_.add(
        Warnings::Topic::kSpeed,
        "{0}: the chunks of '{1}' have the shape {2}, and so span {3} samples. Shuffled reading {4}. Rewrite it with "
        "`dl-convert {0} NEW.h5`, or shuffle it with dlfeed.BlockSampler.",
        source().name, description.path, to_string(chunk), spanned, cost);
  }

  std::vector<Column> columns_;
  Blocks blocks_;
};

}  // namespace

StoredPtr open_foreign(const Source& source, const std::shared_ptr<Container>& container, hid_t file) {
  return std::make_shared<ForeignReader>(source, container, file);
}

}  // namespace dlfeed::formats::hdf5
