#include "dataset/view.h"

#include <algorithm>
#include <limits>

#include "core/checksum.h"
#include "core/limit_checks.h"
#include "formats/format.h"

namespace dlfeed {

bool is_native(const Dataset& dataset) {
  if (const auto* view = dynamic_cast<const View*>(&dataset))
    return std::ranges::all_of(view->parts(), [](const DatasetPtr& part) { return is_native(*part); });
  return dynamic_cast<const formats::StoredDataset*>(&dataset) != nullptr;
}

std::vector<const formats::StoredDataset*> stored_parts(const Dataset& dataset) {
  if (const auto* stored = dynamic_cast<const formats::StoredDataset*>(&dataset)) return {stored};
  std::vector<const formats::StoredDataset*> all;
  if (const auto* view = dynamic_cast<const View*>(&dataset)) {
    for (const DatasetPtr& part : view->parts()) std::ranges::copy(stored_parts(*part), std::back_inserter(all));
  }
  return all;
}

bool has_field_order(const Dataset& dataset) {
  if (const auto* view = dynamic_cast<const View*>(&dataset))
    return view->size() == 0 || has_field_order(view->first_part());
  const auto* stored = dynamic_cast<const formats::StoredDataset*>(&dataset);
  return stored == nullptr || stored->has_field_order();
}

void locate(const Dataset& dataset, const formats::LocateContext& context) {
  if (const auto* view = dynamic_cast<const View*>(&dataset)) return view->locate(context);
  if (const auto* stored = dynamic_cast<const formats::StoredDataset*>(&dataset)) {
    context.requests.set_largest(stored->limits().sample_bytes);
    stored->locate(context);
  }
}

void locate_if_possible(const Dataset& dataset, std::uint64_t index, std::span<const std::size_t> wanted,
                        io::ReadRequests& requests) try {
  thread_local Scratch scratch;
  scratch.reset();
  if (index < dataset.size()) locate(dataset, {index, wanted, scratch, requests});
} catch (const std::exception&) {
  // What was added so far is still of use.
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
