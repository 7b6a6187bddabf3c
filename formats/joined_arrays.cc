#include "formats/joined_arrays.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/candidates.h"

namespace dlfeed::formats {

void JoinedArrays::add(Part part) {
  part.number = parts_.size();
  parts_.push_back(std::move(part));
}

Field JoinedArrays::finish() {
  std::ranges::stable_sort(parts_, natural_less, &Part::capture);
  Field field = parts_[0].type;
  field.name = name_;
  std::uint64_t samples = 0;
  for (Part& part : parts_) {
    if (!same_type(field, part.type)) {
      fail<SampleError>("The field '{}' cannot join '{}', whose samples are {}, with '{}', whose samples are {}.",
                        name_, parts_[0].path, type_of(parts_[0].type), part.path, type_of(part.type));
    }
    widen(field, part.type.shape);
    part.end = ends_.emplace_back(samples += part.samples);
    if (samples >> 62 != 0) fail<SampleError>("The shape of '{}' is corrupt.", part.path);
  }
  return field;
}

const JoinedArrays::Part& JoinedArrays::part_at(std::uint64_t index) const {
  return parts_[std::ranges::upper_bound(ends_, index) - ends_.begin()];
}

Box JoinedArrays::box_in_array(const Part& part, Box box) const {
  if (has_whole_arrays_) return box_in_sample(box);
  box.start[0] -= static_cast<std::int64_t>(part.first());
  return box;
}

void JoinedArrays::check_matches(const JoinedArrays& other) const {
  // Where the wildcards of two fields match the same names, those must pair off. A total that agrees proves nothing.
  std::set<std::string_view> captures;
  for (const Part& part : parts_) captures.insert(part.capture);
  const auto is_shared = [&](const Part& part) { return !part.capture.empty() && captures.contains(part.capture); };
  if (std::ranges::any_of(other.parts_, is_shared)) {
    const auto [mine, theirs] = std::ranges::mismatch(
        parts_, other.parts_, [](const Part& a, const Part& b) { return a.capture == b.capture && a.end == b.end; });
    if (mine != parts_.end() && theirs != other.parts_.end() && mine->capture == theirs->capture)
      fail_on_unequal_lengths(mine->path, mine->samples, theirs->path, theirs->samples);
    if (mine != parts_.end() || theirs != other.parts_.end()) {
      const bool is_mine =
          theirs == other.parts_.end() || (mine != parts_.end() && natural_less(mine->capture, theirs->capture));
      fail<SampleError>("'{}' has no partner in the field '{}', so the fields would not line up.",
                        (is_mine ? mine : theirs)->path, is_mine ? other.name_ : name_);
    }
  }
  if (size() != other.size()) fail_on_unequal_lengths(name_, size(), other.name_, other.size());
}

std::string JoinedArrays::key(std::uint64_t index) const {
  const Part& part = part_at(index);
  if (part.capture.empty()) return "";
  const std::string name = part.path.substr(0, part.captured_length);
  return has_whole_arrays_ ? name : fmt::format("{}/{}", name, index - part.first());
}

bool fits_wildcard(const std::string& name, const std::string& wildcard) {
  std::string escaped;
  for (const char letter : wildcard) escaped.append(letter == '*' ? "" : "\\").push_back(letter);
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0;
}

}  // namespace dlfeed::formats
