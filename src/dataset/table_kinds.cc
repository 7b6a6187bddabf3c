#include "dataset/table_kinds.h"

#include "core/missing_value.h"
#include "dataset/reading.h"
#include "image/decode.h"

namespace dlfeed {
namespace {

/// Empty if the first rows have no value.
std::optional<bool> starts_with_image(const Dataset& table, std::size_t field) {
  constexpr std::uint64_t kRowsTried = 256;
  constexpr std::size_t kShortestBadImage = 256;
  std::vector<Value> values(table.schema().fields.size());
  Scratch scratch;
  for (std::uint64_t row = 0; row < std::min(table.size(), kRowsTried); ++row, scratch.reset()) {
    try {
      read_checked(table, {row, {&field, 1}, values, scratch});
    } catch (const MissingValue&) {
      continue;
    } catch (const SampleError&) {
      return std::nullopt;
    }
    const Bytes file = values[field].data();
    if (file.empty()) continue;
    // Two letters are all the signature that some kinds of image have, and a hash may start with those.
    try {
      static_cast<void>(image::Encoded(file, table.limits()));
      return true;
    } catch (const SampleError&) {
      return image::is_image(file) && file.size() > kShortestBadImage;
    }
  }
  return std::nullopt;
}

}  // namespace

std::set<std::string> binary_fields_of_images(const std::vector<Part>& parts) {
  std::set<std::string> decided;
  std::set<std::string> images;
  for (const Part& part : parts) {
    const auto& table = part.dataset->traits().table;
    for (const std::string& name : table ? table->possible_images : std::vector<std::string>()) {
      if (decided.contains(name) || table->kinds.contains(name)) continue;
      const std::optional<bool> is_image = starts_with_image(*part.dataset, part.dataset->schema().position_of(name));
      if (is_image) decided.insert(name);
      if (is_image == true) images.insert(name);
    }
  }
  return images;
}

std::map<std::string, FieldKind> kinds_of_table(const formats::StoredDataset& table, const OpenOptions& options,
                                                const std::set<std::string>& images) {
  const formats::StoredDataset::TableTraits& traits = *table.traits().table;
  std::map<std::string, FieldKind> kinds = traits.kinds;
  for (const std::string& name : traits.possible_images) {
    if (images.contains(name)) kinds.try_emplace(name, FieldKind::kImage);
  }
  const auto makes_classes = [](const auto& kind) {
    return kind.second == FieldKind::kClass || kind.second == FieldKind::kClasses;
  };
  const auto renamed = std::ranges::find(options.fields, "label", &FieldChoice::name);
  const std::string label = renamed != options.fields.end() ? renamed->stored : "label";
  const std::optional<std::size_t> position = table.schema().find(label);
  const bool is_of_words = position && table.schema().fields[*position].kind == Kind::kText;
  if (is_of_words && (traits.words_are_classes || !options.classes.empty()) &&
      std::ranges::none_of(kinds, makes_classes))
    kinds.try_emplace(label, FieldKind::kClass);
  return kinds;
}

}  // namespace dlfeed
