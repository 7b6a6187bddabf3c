#include "dlfeed/batch.h"

#include <algorithm>

#include "core/fail.h"
#include "cuda/driver.h"
#include "loader/pool.h"

namespace dlfeed {

Batch::Batch(std::size_t rows, std::vector<Entry> entries, std::vector<std::weak_ptr<detail::Lease>> leases,
             std::any collated)
    : rows_(rows), entries_(std::move(entries)), leases_(std::move(leases)), collated_(std::move(collated)) {}

bool Batch::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::name) != entries_.end();
}

const Batch::Entry& Batch::entry(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) {
    fail<ArgumentError>("The batch has no field '{}'. Its fields are {}.", name,
                        quoted_list(entries_, [](const Entry& each) { return each.name; }));
  }
  return *found;
}

const Tensor& Batch::operator[](std::string_view name) const {
  const Entry& found = entry(name);
  if (!found.views.empty()) fail<ArgumentError>("The field '{}' has several views. Get them with `views`.", name);
  if (!found.tensor) fail<ArgumentError>("The field '{}' is {}. Get it with `strings`.", name, name_of(found.kind));
  return *found.tensor;
}

const std::vector<std::string>& Batch::strings(std::string_view name) const {
  const Entry& found = entry(name);
  if (found.kind == Kind::kArray) fail<ArgumentError>("The field '{}' is an array. Get it with `[]`.", name);
  return found.strings;
}

const std::vector<Tensor>& Batch::views(std::string_view name) const {
  const Entry& found = entry(name);
  if (found.views.empty()) fail<ArgumentError>("The field '{}' has no Views among its steps.", name);
  return found.views;
}

void Batch::release_after(CUstream_st* stream) const {
  if (cuda::driver() == nullptr) return;
  const auto event = std::make_shared<const cuda::Event>(stream);
  for (const auto& weak : leases_) {
    if (const auto lease = weak.lock()) lease->hold_until(event);
  }
}

}  // namespace dlfeed
