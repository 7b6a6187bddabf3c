#include "dataset/join.h"

#include <algorithm>

#include "core/fail.h"
#include "dataset/classes.h"
#include "dataset/concat.h"
#include "dataset/field_view.h"
#include "dataset/kinds.h"
#include "dataset/table_kinds.h"
#include "formats/format.h"

namespace dlfeed {
namespace {

/// One source, with the fields that the user asks for.
struct Shaped {
  std::string name;
  DatasetPtr dataset;
  /// The positions of the fields whose values the classes name.
  std::vector<std::size_t> class_fields{};
  /// As `StoredDataset::Traits::has_listed_labels`.
  bool has_listed_labels = false;
};

Shaped shape(const Part& part, const OpenOptions& options, const std::set<std::string>& images) try {
  const formats::StoredDataset& stored = *part.dataset;
  Shaped shaped = {part.path, part.dataset, {}, stored.traits().has_listed_labels};
  if (stored.schema().fields.empty()) return shaped;

  std::vector<std::string> class_fields = {stored.traits().class_field};
  if (!stored.schema().find(class_fields[0])) class_fields = possible_class_fields(stored.schema());
  if (!stored.traits().follows_kinds) {
    const bool is_table = stored.traits().table.has_value();
    const std::map<std::string, FieldKind> kinds =
        is_table ? kinds_of_table(stored, options, images) : kinds_by_stored_name(options);
    shaped.dataset = with_kinds(shaped.dataset, kinds, is_table ? stored.traits().class_field : "");
    for (const auto& [name, kind] : kinds) {
      if (kind != FieldKind::kClass && kind != FieldKind::kClasses) continue;
      class_fields = {name};
      shaped.has_listed_labels = true;
    }
  }
  const std::vector<FieldChoice> fields =
      options.fields.empty() ? default_fields(shaped.dataset->schema()) : options.fields;
  shaped.dataset = choose_fields(shaped.dataset, fields);
  for (std::size_t position = 0; position < fields.size(); ++position) {
    if (std::ranges::count(class_fields, fields[position].stored) != 0) shaped.class_fields.push_back(position);
  }
  const std::optional<std::size_t> label = shaped.dataset->schema().find("label");
  if (label && (shaped.class_fields.empty() || class_fields.size() > 1)) {
    shaped.class_fields = {*label};
  } else if (class_fields.size() > 1 && !options.classes.empty() && options.classes != stored.schema().classes) {
    fail<ArgumentError>(R"(Its classes could be those of {}. Say which with `kinds`, as "class" or "classes".)",
                        quoted_list(class_fields, std::identity()));
  }
  return shaped;
} catch (const ArgumentError& error) {
  fail<ArgumentError>("{}: {}", part.path.string(), error.what());
}

/// Empty where the sources agree, or must: where the numbers of any are stored, and not made of its sorted names.
std::vector<std::string> classes_of_all(const std::vector<Shaped>& sources) {
  std::vector<DatasetPtr> datasets;
  for (const Shaped& source : sources) {
    if (source.dataset->schema().fields.empty()) continue;
    if (!source.has_listed_labels || source.dataset->schema().classes.empty()) return {};
    datasets.push_back(source.dataset);
  }
  return datasets.size() < 2 ? std::vector<std::string>() : unite_classes(datasets);
}

DatasetPtr renumber(const Shaped& source, const std::vector<std::string>& classes, bool is_read_whole) try {
  if (classes.empty() || source.dataset->schema().fields.empty()) return source.dataset;
  return with_classes(source.dataset, source.class_fields, classes, source.has_listed_labels && !is_read_whole);
} catch (const ArgumentError& error) {
  fail<ArgumentError>("{}: {}", source.name, error.what());
}

}  // namespace

std::map<std::string, FieldKind> kinds_by_stored_name(const OpenOptions& options) {
  std::map<std::string, FieldKind> kinds;
  for (const auto& [name, kind] : options.kinds) {
    const auto renamed = std::ranges::find(options.fields, name, &FieldChoice::name);
    kinds[renamed == options.fields.end() ? name : renamed->stored] = kind;
  }
  return kinds;
}

DatasetPtr join_parts(const std::vector<Part>& parts, const OpenOptions& options, bool is_read_whole) {
  std::vector<Shaped> sources;
  const std::set<std::string> images = binary_fields_of_images(parts);
  for (const Part& part : gather_shards(parts)) sources.push_back(shape(part, options, images));
  const std::vector<std::string> classes = options.classes.empty() ? classes_of_all(sources) : options.classes;
  std::vector<DatasetPtr> datasets;
  std::vector<std::string> names;
  for (const Shaped& source : sources) {
    datasets.push_back(renumber(source, classes, is_read_whole));
    names.push_back(source.name);
  }
  return concat(std::move(datasets), names);
}

}  // namespace dlfeed
