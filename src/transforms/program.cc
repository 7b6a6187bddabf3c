#include "transforms/program.h"

#include <algorithm>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"

namespace dlfeed::detail {
namespace {

const std::vector<Steps>* views_in(const Step& step) { return step.transform().structure().views; }

/// Appends the steps to `flat`, with each Compose replaced by its own steps.
void append_flat(const Steps& steps, Steps& flat) {
  for (const Step& step : steps) {
    const Steps* const sequence = step.transform().structure().sequence;
    sequence != nullptr ? append_flat(*sequence, flat) : flat.push_back(step);
  }
}

Role role_of(const Field& field, const std::vector<std::string>& masks) {
  if (std::ranges::count(masks, field.name) != 0) return Role::kMask;
  const bool has_image_axes = field.kind == Kind::kArray && (field.shape.size() == 2 || field.shape.size() == 3);
  return field.kind == Kind::kImage || has_image_axes ? Role::kImage : Role::kPlain;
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
    if (kind == Kind::kText || kind == Kind::kTextList) fail<ArgumentError>("`masks` names '{}', which is text.", name);
  }
}

void check_channels_first(const Schema& schema, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const Field& field = schema.fields[schema.position_of(name)];
    // A step of the user's may make an array of bytes.
    if (field.kind == Kind::kBytes ||
        (field.kind == Kind::kArray && (field.shape.size() == 2 || field.shape.size() == 3)))
      continue;
    fail<ArgumentError>("`channels_first` is for CHW arrays, and '{}' is {}.", name, type_of(field));
  }
}

/// The fields other than masks that stand in a key with this mask.
std::set<std::string_view> fields_paired_with(const std::string& mask, const Transforms& transforms,
                                              const std::set<std::string_view>& masks) {
  std::set<std::string_view> paired;
  for (const auto& [key, steps] : transforms) {
    if (std::ranges::count(key.names, mask) != 0) paired.insert(key.names.begin(), key.names.end());
  }
  std::erase_if(paired, [&](std::string_view name) { return masks.contains(name); });
  return paired;
}

void check_same_moves(const Program::Slot& image, const Program::Slot& mask) {
  const auto [of_image, of_mask] = std::ranges::mismatch(image.moves, mask.moves);
  const bool moves_image = of_image != image.moves.end();
  if (!moves_image && of_mask == mask.moves.end()) return;
  fail<ArgumentError>(
      R"({0} would move '{1}' and leave '{2}' behind, so the mask would no longer fit. Give both the step, under the key ("{3}", "{4}"). If the mask is another field's, put those two in a key, even one with no steps.)",
      (moves_image ? of_image : of_mask)->step, (moves_image ? image : mask).type.name,
      (moves_image ? mask : image).type.name, image.type.name, mask.type.name);
}

}  // namespace

Program::Program(const Schema& schema, const Transforms& transforms, const std::vector<std::string>& masks,
                 const std::vector<std::string>& channels_first, const std::function<bool(std::string_view)>& is_needed)
    : slots_of_(schema.fields.size()) {
  check_keys(schema, transforms, masks);
  check_channels_first(schema, channels_first);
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
    slots.push_back(
        {position, FieldType(field, {role_of(field, masks), std::ranges::count(channels_first, field.name) != 0})});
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
  check_masks_follow(schema, transforms);
}

// A mask belongs to the fields that it stands in a key with, or if there are none, to all images.
void Program::check_masks_follow(const Schema& schema, const Transforms& transforms) const {
  std::set<std::string_view> masks;
  for (const Slot& slot : slots) {
    if (is_annotation(slot.type.role)) masks.insert(slot.type.name);
  }
  const auto view_of = [](const Output& output) { return output.name.substr(field_of_view(output.name).size()); };
  for (const Output& mask : outputs) {
    if (!is_annotation(slots[mask.slot].type.role)) continue;
    const std::set<std::string_view> paired = fields_paired_with(slots[mask.slot].type.name, transforms, masks);
    for (const Output& other : outputs) {
      const Slot& slot = slots[other.slot];
      const Field& field = schema.fields[slot.position];
      const bool is_image = !is_annotation(slot.type.role) &&
                            (field.kind == Kind::kImage || field.shape.size() == 3 || !slot.moves.empty());
      const bool are_other_views = !view_of(mask).empty() && !view_of(other).empty() && view_of(mask) != view_of(other);
      if ((paired.empty() ? is_image : paired.contains(field.name)) && !are_other_views)
        check_same_moves(slot, slots[mask.slot]);
    }
  }
}

void Program::add(const Transforms::Entry& entry, const Schema& schema) {
  Steps steps;
  append_flat(entry.steps, steps);
  if (steps.empty()) return;
  std::vector<std::size_t> fields;
  fields.reserve(entry.key.names.size());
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
  const auto split = earlier_views > 0 ? steps.end() : std::ranges::find_if(steps, views_in);
  for (std::size_t view = 0; view < std::max<std::size_t>(earlier_views, 1); ++view) {
    const std::uint64_t key = draw_key_of(entry.key);
    Run run = {{}, {steps.begin(), split}, earlier_views > 0 ? key_of_view(key, view) : key};
    for (const std::size_t field : fields) run.slots.push_back(slots_of_[field][view]);
    follow(run);
    stages.push_back({std::move(run)});
  }
  if (split != steps.end()) add_views(*views_in(*split), {split + 1, steps.end()}, fields);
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
      slot.type.is_scaled = !slot.type.tensor_since.empty();
      slot.type.is_decoded = slot.type.is_decoded || (slot.type.role == Role::kMask && !slot.type.instead);
      run.slots.push_back(slots.size());
      slots_of_[slot.position].push_back(slots.size());
      slots.push_back(std::move(slot));
    }
    follow(run);
    stage.views.push_back(std::move(run));
  }
}

void Program::follow(const Run& run) {
  TypeChecker checker = {.fields = {}, .draw_key = run.draw_key};
  for (const std::size_t slot : run.slots) checker.fields.push_back(slots[slot].type);
  try {
    checker.follow(run.steps);
  } catch (const ArgumentError& error) {
    // A wrong layout is the likely cause of a wrong number of channels.
    if (checker.warnings.empty()) throw;
    fail<ArgumentError>("{}\n{}", error.what(), join_lines(checker.warnings));
  }
  is_repeatable = is_repeatable && are_repeatable(run.steps);
  for (std::string& warning : checker.warnings) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
  }
  for (std::size_t i = 0; i < run.slots.size(); ++i) {
    Slot& slot = slots[run.slots[i]];
    slot.type = checker.fields[i];
    slot.has_steps = true;
    slot.moves.insert(slot.moves.end(), checker.moves.begin(), checker.moves.end());
  }
}

}  // namespace dlfeed::detail
