#include "transforms/program.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/roles.h"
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

std::uint64_t draw_key_of(const FieldNames& key) {
  std::string joined;
  for (const std::string& name : key.names) joined += joined.empty() ? name : kViewMark + name;
  return checksum(bytes_of(joined));
}

std::uint64_t key_of_view(std::uint64_t draw_key, std::size_t view) { return Rng{draw_key, view}.next(); }

void check_keys(const Schema& schema, const Transforms& transforms) {
  std::set<std::vector<std::string>> keys;
  for (const auto& [key, steps] : transforms) {
    if (key.names.empty()) fail<ArgumentError>("A key of `transforms` needs at least one field.");
    for (const std::string& name : key.names) {
      schema.position_of(name);
      if (std::ranges::count(key.names, name) > 1) fail<ArgumentError>("A key of `transforms` has '{}' twice.", name);
    }
    if (!keys.insert(key.names).second) fail<ArgumentError>("`transforms` has the key of '{}' twice.", key.names[0]);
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

/// Whether geometry must move the field with its image.
bool has_places(const Program::Slot& slot) { return is_annotation(slot.type.role); }

/// The fields that stand in a key with this one, but for those in `annotations`.
std::set<std::string_view> fields_paired_with(const std::string& name, const Transforms& transforms,
                                              const std::set<std::string_view>& annotations) {
  std::set<std::string_view> paired;
  for (const auto& [key, steps] : transforms) {
    if (std::ranges::count(key.names, name) != 0) paired.insert(key.names.begin(), key.names.end());
  }
  std::erase_if(paired, [&](std::string_view each) { return annotations.contains(each); });
  return paired;
}

void check_same_moves(const Program::Slot& image, const Program::Slot& annotation) {
  const bool is_mask = !describes_objects(annotation.type.annotation());
  std::vector<Move> image_moves = image.moves;
  std::vector<Move> own_moves = annotation.moves;
  if (is_mask) {
    std::erase_if(image_moves, std::mem_fn(&Move::is_fixed));
    std::erase_if(own_moves, std::mem_fn(&Move::is_fixed));
  }
  const auto [of_image, own] = std::ranges::mismatch(image_moves, own_moves);
  const bool moves_image = of_image != image_moves.end();
  if (!moves_image && own == own_moves.end()) return;
  fail<ArgumentError>(
      R"({0} would move '{1}' and leave '{2}' behind, so the {5} would no longer fit. Give both the step, under the key ("{3}", "{4}"). If the {5} {6} another field's, put those two in a key, even one with no steps.)",
      (moves_image ? of_image : own)->step, (moves_image ? image : annotation).type.name,
      (moves_image ? annotation : image).type.name, image.type.name, annotation.type.name,
      is_mask ? "mask" : "annotations", is_mask ? "is" : "are");
}

}  // namespace

Program::Program(const Schema& schema, const Transforms& transforms, const std::vector<std::string>& channels_first,
                 const std::function<bool(std::string_view)>& is_needed)
    : slots_of_(schema.fields.size()) {
  check_keys(schema, transforms);
  check_channels_first(schema, channels_first);
  std::set<std::string_view> partners;
  const auto is_read = [&](std::string_view name) { return partners.contains(name) || is_needed(name); };
  const auto decides_rows = [&](std::string_view name) {
    return schema.fields[schema.position_of(name)].annotation.role == Role::kBoxes &&
           std::ranges::any_of(roles_of(schema).per_box, is_read);
  };
  std::vector<const Transforms::Entry*> entries;
  for (auto later = transforms.end(); later != transforms.begin();) {
    const Transforms::Entry& entry = *--later;
    if (std::ranges::none_of(entry.key.names, is_read) && std::ranges::none_of(entry.key.names, decides_rows)) continue;
    partners.insert(entry.key.names.begin(), entry.key.names.end());
    entries.insert(entries.begin(), &entry);
  }

  for (std::size_t position = 0; position < schema.fields.size(); ++position) {
    const Field& field = schema.fields[position];
    if (!is_read(field.name)) continue;
    slots_of_[position] = {slots.size()};
    slots.push_back({position, FieldType(field, std::ranges::count(channels_first, field.name) != 0)});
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
  check_annotations_follow(schema, transforms);
}

// An annotation belongs to the fields that it stands in a key with, or if there are none, to all images.
void Program::check_annotations_follow(const Schema& schema, const Transforms& transforms) const {
  std::set<std::string_view> annotations;
  for (const Slot& slot : slots) {
    if (has_places(slot) || slot.type.is_per_box) annotations.insert(slot.type.name);
  }
  const auto view_of = [](const Output& output) { return output.name.substr(field_of_view(output.name).size()); };
  const auto moves_at_random = [](const Slot& slot) { return !std::ranges::all_of(slot.moves, &Move::is_fixed); };
  for (const Output& own : outputs) {
    if (!has_places(slots[own.slot])) continue;
    const std::set<std::string_view> paired = fields_paired_with(slots[own.slot].type.name, transforms, annotations);
    for (const Output& other : outputs) {
      const Slot& slot = slots[other.slot];
      const Field& field = schema.fields[slot.position];
      const bool is_image = !annotations.contains(field.name) &&
                            (field.kind == Kind::kImage || field.shape.size() == 3 || moves_at_random(slot));
      const bool are_other_views = !view_of(own).empty() && !view_of(other).empty() && view_of(own) != view_of(other);
      if ((paired.empty() ? is_image : paired.contains(field.name)) && !are_other_views)
        check_same_moves(slot, slots[own.slot]);
    }
  }
}

/// The positions of the fields that are read, are not among `fields`, and have a row for each of the boxes there.
std::vector<std::size_t> Program::followers_of(const std::vector<std::size_t>& fields, const Schema& schema) const {
  const auto is_boxes = [&](std::size_t field) { return schema.fields[field].annotation.role == Role::kBoxes; };
  const auto is_pixels = [&](std::size_t field) { return !describes_objects(schema.fields[field].annotation); };
  std::vector<std::size_t> followers;
  if (std::ranges::none_of(fields, is_boxes) || std::ranges::none_of(fields, is_pixels)) return followers;
  std::ranges::copy_if(positions, std::back_inserter(followers), [&](std::size_t field) {
    return schema.fields[field].annotation.is_per_box && std::ranges::count(fields, field) == 0;
  });
  return followers;
}

void Program::add(const Transforms::Entry& entry, const Schema& schema) {
  Steps steps;
  append_flat(entry.steps, steps);
  if (steps.empty()) return;
  std::vector<std::size_t> fields;
  fields.reserve(entry.key.names.size());
  for (const std::string& name : entry.key.names) fields.push_back(schema.position_of(name));
  const std::vector<std::size_t> followers = followers_of(fields, schema);
  const auto views_of = [&](std::size_t field) {
    return slots_of_[field].front() < positions.size() ? 0 : slots_of_[field].size();
  };
  const std::size_t earlier_views = views_of(fields.front());
  if (std::ranges::count(fields, earlier_views, views_of) != std::ssize(fields) ||
      std::ranges::count(followers, earlier_views, views_of) != std::ssize(followers)) {
    fail<ArgumentError>("The fields {} cannot share steps, because Views has made more outputs of one than of another.",
                        quoted_list(entry.key.names, std::identity()));
  }

  // A second Views stays among the steps, and is refused there.
  const auto split = earlier_views > 0 ? steps.end() : std::ranges::find_if(steps, views_in);
  for (std::size_t view = 0; view < std::max<std::size_t>(earlier_views, 1); ++view) {
    const std::uint64_t key = draw_key_of(entry.key);
    Run run = {{}, {steps.begin(), split}, earlier_views > 0 ? key_of_view(key, view) : key};
    for (const std::size_t field : fields) run.slots.push_back(slots_of_[field][view]);
    for (const std::size_t field : followers) run.followers.push_back(slots_of_[field][view]);
    follow(run);
    stages.push_back({std::move(run)});
  }
  if (split != steps.end()) add_views(*views_in(*split), {split + 1, steps.end()});
}

void Program::add_views(const std::vector<Steps>& views, const Steps& after) {
  Stage& stage = stages.back();
  const auto add_view_of = [&](std::size_t trunk) {
    Slot slot = slots[trunk];
    slot.type.is_scaled = !slot.type.tensor_since.empty();
    slot.type.is_decoded = slot.type.is_decoded || (slot.type.role == Role::kMask && !slot.type.instead);
    if (stage.views.empty()) slots_of_[slot.position].clear();
    slots_of_[slot.position].push_back(slots.size());
    slots.push_back(std::move(slot));
    return slots.size() - 1;
  };
  for (const Steps& own : views) {
    Run run = {.slots = {}, .steps = {}, .draw_key = key_of_view(stage.trunk.draw_key, stage.views.size())};
    append_flat(own, run.steps);
    append_flat(after, run.steps);
    for (const std::size_t trunk : stage.trunk.slots) run.slots.push_back(add_view_of(trunk));
    for (const std::size_t trunk : stage.trunk.followers) run.followers.push_back(add_view_of(trunk));
    follow(run);
    stage.views.push_back(std::move(run));
  }
}

void Program::follow(const Run& run) {
  const auto is_pixels = [&](std::size_t slot) { return !describes_objects(slots[slot].type.annotation()); };
  const bool has_pixels = std::ranges::any_of(run.slots, is_pixels);
  const auto is_set_apart = [&](std::size_t slot) { return has_pixels && !is_pixels(slot); };
  TypeChecker checker = {.fields = {}, .draw_key = run.draw_key};
  for (const std::size_t slot : run.slots)
    (is_set_apart(slot) ? checker.annotations : checker.fields).push_back(slots[slot].type);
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
  const auto note_rows = [&](Slot& slot) {
    slot.has_steps = true;
    slot.type.has_uneven_length |= checker.removes_boxes && (slot.type.is_per_box || slot.type.role == Role::kBoxes);
  };
  for (auto checked = checker.fields.begin(); const std::size_t number : run.slots) {
    Slot& slot = slots[number];
    if (is_set_apart(number)) {
      slot.type.dtype.reset();
    } else {
      slot.type = *checked++;
    }
    slot.moves.insert(slot.moves.end(), checker.moves.begin(), checker.moves.end());
    note_rows(slot);
  }
  for (const std::size_t number : run.followers) note_rows(slots[number]);
}

}  // namespace dlfeed::detail
