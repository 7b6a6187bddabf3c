#include "formats/zarr/column.h"

#include "core/byte_order.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/candidates.h"

namespace dlfeed::formats::zarr {
namespace {

using Names = std::span<const std::string_view>;

/// Whether the rest of a path fits the rest of a pattern. If so, it has noted in `part` what the wildcards stand for.
/// The names are parts of `part.path`.
bool fits_pattern(Names names, Names pattern, JoinedArrays::Part& part) {
  if (names.empty() || pattern.empty()) return names.empty() && pattern.empty();
  const bool is_any_depth = pattern[0] == "**";
  if (is_any_depth && pattern.size() > 1 && fits_pattern(names, pattern.subspan(1), part)) return true;
  if (!is_any_depth && !fits_wildcard(std::string(names[0]), std::string(pattern[0]))) return false;
  const bool ends_here = is_any_depth && names.size() == 1 && pattern.size() == 1;
  if (!ends_here && !fits_pattern(names.subspan(1), is_any_depth ? pattern : pattern.subspan(1), part)) return false;
  if (pattern[0].find('*') == std::string_view::npos) return true;
  if (part.capture.empty()) part.captured_length = names[0].data() + names[0].size() - part.path.data();
  part.capture = std::string(names[0]).append(part.capture.empty() ? "" : "/").append(part.capture);
  return true;
}

}  // namespace

void check_makes_samples(const Layout& layout, bool is_read_whole) {
  if (layout.is_scalar && !is_read_whole)
    fail<SampleError>("It is a scalar, with no axis of samples. With `**`, each match is one sample.");
  if (layout.type(is_read_whole).kind != Kind::kArray &&
      product(is_read_whole ? layout.shape : without_first_axis(layout.shape)) != 1)
    fail<SampleError>("It holds strings of the shape {}, and a field can have only one in each sample.",
                      to_string(layout.shape));
}

Column::Column(const std::string& name, const std::string& pattern, Hierarchy& hierarchy, const std::string& root_file,
               const Source& source)
    : source_(source), joined_(name, pattern.find("**") != std::string::npos) {
  const std::size_t wildcard = pattern.find('*');
  const bool is_read_whole = joined_.has_whole_arrays();
  for (const std::string& path : wildcard == std::string::npos
                                     ? std::vector{pattern}
                                     : hierarchy.arrays_in(std::string(group_of(pattern.substr(0, wildcard))))) {
    Part part = {path, "", 0, 1, {}};
    const Json* const metadata = hierarchy.array_at(path);
    if (metadata == nullptr || !fits_pattern(split(part.path, "/"), split(pattern, "/"), part)) continue;
    try {
      const Layout& added =
          arrays_.emplace_back(source, path, root_file, parse_array(*metadata, source.limits)).layout();
      check_makes_samples(added, is_read_whole);
      part.samples = is_read_whole ? 1 : added.shape[0];
      part.type = added.type(is_read_whole);
    } catch (const SampleError& error) {
      fail_in_field(path.empty() ? name : path, error);
    }
    joined_.add(std::move(part));
  }
  if (empty()) return;
  field_ = joined_.finish();
  if (holds_images()) field_.kind = Kind::kImage;
}

bool Column::holds_images() const try {
  if (field_.kind != Kind::kBytes || joined_.size() == 0) return false;
  Scratch scratch;
  ReadContext context = {0, {}, {}, scratch};
  return source_.is_image(read(0, context).data());
} catch (const SampleError&) {
  // It is reported when it is read.
  return false;
}

Box Column::box_of_sample(const Part& part, std::uint64_t index) const {
  Box box = whole_box(arrays_[part.number].layout().shape);
  if (joined_.has_whole_arrays()) return box;
  box.start[0] = static_cast<std::int64_t>(index - part.first());
  box.size[0] = 1;
  return box;
}

Value Column::read(std::size_t position, ReadContext& context) const try {
  const Part& part = joined_.part_at(context.index);
  const Array& array = arrays_[part.number];
  const Box box = box_of_sample(part, context.index);
  if (array.layout().string_kind) return string_value(field_.kind, array.read_string(box, context));
  const std::uint64_t bytes = product(box.size, array.layout().element.element_bytes);
  check_sample_bytes(bytes, source_.limits);
  const std::span<std::byte> room = context.room_for(position, bytes);
  if (bytes != 0) array.read(box, room, context);
  return array.layout().element.value_of(room, part.type.shape, context.scratch);
} catch (const SampleError& error) {
  fail_in_field(field_.name, error);
}

void Column::locate(ReadContext& context, ReadRequests& requests) const {
  const Part& part = joined_.part_at(context.index);
  const Box box = box_of_sample(part, context.index);
  if (const std::uint64_t elements = product(box.size); elements != 0 && elements <= source_.limits.sample_bytes)
    arrays_[part.number].locate(box, context.io, requests);
}

void Column::read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const try {
  const Part& part = joined_.part_at(box.start[0]);
  const Array& array = arrays_[part.number];
  array.read(joined_.box_in_array(part, box), into, context);
  if (array.layout().element.is_big_endian) swap_byte_order(into, field_.dtype);
} catch (const SampleError& error) {
  fail_in_field(field_.name, error);
}

void Column::locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const {
  const Part& part = joined_.part_at(box.start[0]);
  arrays_[part.number].locate(joined_.box_in_array(part, box), context.io, requests);
}

}  // namespace dlfeed::formats::zarr
