#include "dlfeed/sample.h"

#include <algorithm>

#include "core/fail.h"

namespace dlfeed {

const Value* Sample::find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  return entry == entries_.end() ? nullptr : &entry->value;
}

const Value& Sample::operator[](std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  fail<ArgumentError>("The sample has no field '{}'. Its fields are {}.", name,
                      quoted_list(entries_, [](const Entry& entry) { return entry.name; }));
}

void Sample::set(std::string_view name, const Value& value) {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  if (entry == entries_.end()) {
    entries_.push_back({name, value});
  } else {
    entry->value = value;
  }
}

void Sample::erase(std::string_view name) {
  std::erase_if(entries_, [name](const Entry& entry) { return entry.name == name; });
}

}  // namespace dlfeed
