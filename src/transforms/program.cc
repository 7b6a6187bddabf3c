#include "transforms/program.h"

#include <algorithm>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "dlfeed/transforms/containers.h"

namespace dlfeed::detail {
namespace {

template <typename T>
const T* step_as(const Step& step) {
  return dynamic_cast<const T*>(&step.transform());
}

void append_flat(const Steps& steps, Steps& flat) {
  for (const Step& step : steps) {
    const auto* const compose = step_as<transforms::Compose>(step);
    compose != nullptr ? append_flat(compose->steps(), flat) : flat.push_back(step);
  }
}

std::uint64_t draw_key_of(const FieldNames& key) {
  std::string joined;
  for (const std::string& name : key.names) joined += joined.empty() ? name : kViewMark + name;
  return checksum(bytes_of(joined));
}

std::uint64_t key_of_view(std::uint64_t draw_key, std::size_t view) { return Rng{draw_key, view}.next(); }

void check_keys(const Schema& schema, const Transforms& transforms, const std::vector<std::string>& masks) {
  std::set<std::vector<std::string>> keys;
  for (const auto& [key, steps] : transforms) {
    if (key.names.empty()) fail<ArgumentError>("A key of `transforms` needs at least one field.");
    for (const std::string& name : key.names) {
      schema.position_of(name);
      if (std::ranges::count(key.names, name) > 1) fail<ArgumentError>("A key of `transforms` has '{}' twice.", name);
    }
    if (!keys.insert(key.names).second) fail<ArgumentError>("`transforms` has the key of '{}' twice.", key.names[0]);
  }
  for (const std::string& name : masks) {
    const Kind kind = schema.fields[schema.position_of(name)].kind;
    if (kind == Kind::kText) fail<ArgumentError>("`masks` names '{}', which is text.", name);
  }
}

}  // namespace

Program::Program(const Schema& schema, const Transforms& transforms, const std::vector<std::string>& masks,
                 const std::function<bool(std::string_view)>& is_needed)
    : slots_of_(schema.fields.size()) {
  check_keys(schema, transforms, masks);
  std::set<std::string_view> partners;
  const auto is_read = [&](std::string_view name) { return partners.contains(name) || is_needed(name); };
  std::vector<const Transforms::Entry*> entries;
  for (auto later = transforms.end(); later != transforms.begin();) {
    const Transforms::Entry& entry = *--later;
    if (std::ranges::none_of(entry.key.names, is_read)) continue;
    partners.insert(entry.key.names.begin(), entry.key.names.end());
    entries.insert(entries.begin(), &entry);
  }

  for (std::size_t position = 0; position < schema.fields.size(); ++position) {
    const Field& field = schema.fields[position];
    if (!is_read(field.name)) continue;
    slots_of_[position] = {slots.size()};
    slots.push_back({position, Prospect(field, std::ranges::count(masks, field.name) != 0)});
    positions.push_back(position);
  }
  for (const Transforms::Entry* entry : entries) add(*entry, schema);

  for (const std::size_t position : positions) {
    const std::string& name = schema.fields[position].name;
    if (!is_needed(name)) continue;
    for (std::size_t view = 0; const std::size_t slot : slots_of_[position]) {
      outputs.push_back({slot < positions.size() ? name : fmt::format("{}{}{}", name, kViewMark, view++), slot});
    }
  }
}

void Program::add(const Transforms::Entry& entry, const Schema& schema) {
  Steps steps;
  append_flat(entry.steps, steps);
  if (steps.empty()) return;
  std::vector<std::size_t> fields;
  for (const std::string& name : entry.key.names) fields.push_back(schema.position_of(name));
  const auto views_of = [&](std::size_t field) {
    return slots_of_[field].front() < positions.size() ? 0 : slots_of_[field].size();
  };
  const std::size_t earlier_views = views_of(fields.front());
  if (std::ranges::count(fields, earlier_views, views_of) != std::ssize(fields)) {
    fail<ArgumentError>("The fields {} cannot share steps, because Views has made more outputs of one than of another.",
                        quoted_list(entry.key.names, std::identity()));
  }

  // A second Views stays among the steps, and is refused there.
  const auto split = earlier_views > 0 ? steps.end() : std::ranges::find_if(steps, step_as<transforms::Views>);
  for (std::size_t view = 0; view < std::max<std::size_t>(earlier_views, 1); ++view) {
    const std::uint64_t key = draw_key_of(entry.key);
    Run run = {{}, {steps.begin(), split}, earlier_views > 0 ? key_of_view(key, view) : key};
    for (const std::size_t field : fields) run.slots.push_back(slots_of_[field][view]);
    follow(run);
    stages.push_back({std::move(run)});
  }
  if (split != steps.end()) add_views(step_as<transforms::Views>(*split)->views(), {split + 1, steps.end()}, fields);
}

void Program::add_views(const std::vector<Steps>& views, const Steps& after, const std::vector<std::size_t>& fields) {
  Stage& stage = stages.back();
  for (const std::size_t field : fields) slots_of_[field].clear();
  for (const Steps& own : views) {
    Run run = {.slots = {}, .steps = {}, .draw_key = key_of_view(stage.trunk.draw_key, stage.views.size())};
    append_flat(own, run.steps);
    append_flat(after, run.steps);
    for (const std::size_t trunk : stage.trunk.slots) {
      Slot slot = slots[trunk];
      slot.prospect.is_scaled = !slot.prospect.tensor_since.empty();
      slot.prospect.is_decoded = slot.prospect.is_decoded || (slot.prospect.is_mask && !slot.prospect.instead);
      run.slots.push_back(slots.size());
      slots_of_[slot.position].push_back(slots.size());
      slots.push_back(std::move(slot));
    }
    follow(run);
    stage.views.push_back(std::move(run));
  }
}

void Program::follow(const Run& run) {
  Outlook outlook = {.fields = {}, .is_native = is_native};
  for (const std::size_t slot : run.slots) outlook.fields.push_back(slots[slot].prospect);
  outlook.follow(run.steps);
  is_native = outlook.is_native;
  for (std::size_t i = 0; i < run.slots.size(); ++i) {
    slots[run.slots[i]].prospect = outlook.fields[i];
    slots[run.slots[i]].has_steps = true;
  }
}

}  // namespace dlfeed::detail
