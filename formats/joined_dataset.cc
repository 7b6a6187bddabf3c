#include "formats/joined_dataset.h"

#include <set>

namespace dlfeed::formats {

void JoinedDataset::add_field(const Field& field, const JoinedArrays& arrays) {
  for (const JoinedArrays* earlier : fields_) {
    if (earlier == fields_[0] || (earlier->has_wildcard() && arrays.has_wildcard())) earlier->check_matches(arrays);
  }
  schema_.fields.push_back(field);
  fields_.push_back(&arrays);
}

std::vector<std::uint64_t> JoinedDataset::sequence_ends() const {
  std::set<std::uint64_t> ends = {size()};
  for (const JoinedArrays* field : fields_) {
    if (field->has_whole_arrays()) continue;
    for (const JoinedArrays::Part& part : field->parts()) ends.insert(part.end);
  }
  return {ends.begin(), ends.end()};
}

std::string JoinedDataset::key_at(std::uint64_t index, const IoContext& /*io*/) const {
  for (const JoinedArrays* field : fields_) {
    if (std::string name = field->key(index); !name.empty()) return name;
  }
  return std::to_string(index);
}

}  // namespace dlfeed::formats
