#include "dataset/view.h"

#include <algorithm>
#include <limits>

#include "core/checksum.h"
#include "core/limit_checks.h"

namespace dlfeed {

bool ViewOfSeveral::is_repeatable() const { return std::ranges::all_of(parts_, &Dataset::is_repeatable); }

std::vector<StoredPart> ViewOfSeveral::stored_parts() const {
  std::vector<StoredPart> all;
  for (const DatasetPtr& part : parts_) std::ranges::move(part->stored_parts(), std::back_inserter(all));
  return all;
}

void ViewOfSeveral::add_part(DatasetPtr part) {
  limits_ = widest(limits_, part->limits());
  parts_.push_back(std::move(part));
}

std::uint64_t ViewOfSeveral::fingerprint() const {
  std::uint64_t all = 0;
  for (const DatasetPtr& part : parts_) all = chain_checksum(all, part->fingerprint());
  return all;
}

Blocks ViewOfSeveral::blocks() const {
  if (parts_.empty()) return {};
  const auto at_once = [](const DatasetPtr& part) {
    return part->blocks().most_at_once.value_or(std::numeric_limits<std::uint64_t>::max());
  };
  return (*std::ranges::min_element(parts_, {}, at_once))->blocks();
}

}  // namespace dlfeed
