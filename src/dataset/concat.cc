#include "dataset/concat.h"

#include <algorithm>

#include "core/fields.h"
#include "core/roles.h"
#include "dataset/field_view.h"
#include "dataset/view.h"

namespace dlfeed {
namespace {

std::string fields_of(const Schema& schema) {
  return quoted_list(schema.fields, [](const Field& field) { return field.name + ": " + type_of(field); });
}

bool same_fields(const Schema& a, const Schema& b) {
  return a.fields.size() == b.fields.size() && std::ranges::all_of(a.fields, [&](const Field& field) {
           const auto position = b.find(field.name);
           return position && same_type(field, b.fields[*position]);
         });
}

void check_same_role(const Field& earlier, const Field& field, const std::string& dataset) {
  const auto role_of = [](const Field& each) {
    const std::string role = each.follows_exif ? "turned by its EXIF" : description_of(each.annotation);
    return role.empty() ? "has no role" : "is " + role;
  };
  if (earlier.annotation == field.annotation && earlier.follows_exif == field.follows_exif) return;
  fail<ArgumentError>("In {}, '{}' {}, and in the datasets before it, it {}. Open them with the same roles and layout.",
                      dataset, field.name, role_of(field), role_of(earlier));
}

class Concatenation final : public ViewOfSeveral {
 public:
  Concatenation(std::vector<DatasetPtr> parts, const std::vector<std::string>& names)
      : ViewOfSeveral(parts[0]->limits()) {
    // A dataset that was written with no samples has no fields either, and fits anywhere.
    const auto has_fields = [](const DatasetPtr& part) { return !part->schema().fields.empty(); };
    const auto first = static_cast<std::size_t>(std::ranges::find_if(parts, has_fields) - parts.begin()) % parts.size();
    schema_ = parts[first]->schema();
    std::vector<FieldChoice> order;
    order.reserve(schema_.fields.size());
    for (const Field& field : schema_.fields) order.emplace_back(field.name);

    for (std::size_t i = first; i < parts.size(); ++i) {
      if (parts[i]->size() == 0 && !has_fields(parts[i])) continue;
      if (!same_fields(schema_, parts[i]->schema())) {
        fail<ArgumentError>("{} has the fields {}, and {} has {}, so they cannot be joined.", names[first],
                            fields_of(parts[first]->schema()), names[i], fields_of(parts[i]->schema()));
      }
      add(choose_fields(parts[i], order), names[i]);
    }
  }

  std::uint64_t size() const override { return ends_.empty() ? 0 : ends_.back(); }

  std::vector<std::uint64_t> sequence_ends() const override {
    std::vector<std::uint64_t> ends;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      for (const std::uint64_t end : parts_[part]->sequence_ends())
        ends.push_back(ends_[part] - parts_[part]->size() + end);
    }
    return ends;
  }

 private:
  void add(DatasetPtr part, const std::string& name) {
    const Schema& schema = part->schema();
    if (schema_.classes.empty()) schema_.classes = schema.classes;
    if (!schema.classes.empty() && schema.classes != schema_.classes) {
      const auto label = std::ranges::mismatch(schema.classes, schema_.classes).in1 - schema.classes.begin();
      fail<ArgumentError>(
          "{} has other classes than the datasets before it, from label {} on, so one label would mean two things. "
          "Open them with the same `classes`.",
          name, label);
    }
    for (std::size_t i = 0; i < schema.fields.size(); ++i) {
      check_same_role(schema_.fields[i], schema.fields[i], name);
      widen(schema_.fields[i], schema.fields[i].shape);
    }
    ends_.push_back(size() + part->size());
    add_part(std::move(part));
  }

  Origin origin_of(std::uint64_t index) const override {
    const auto part = static_cast<std::size_t>(std::ranges::upper_bound(ends_, index) - ends_.begin());
    return {*parts_[part], index - (part == 0 ? 0 : ends_[part - 1])};
  }

  std::uint64_t neighbours_from(std::uint64_t index, std::uint64_t most) const override {
    return std::min(most, *std::ranges::upper_bound(ends_, index) - index);
  }

  std::vector<std::uint64_t> ends_;
};

}  // namespace

DatasetPtr concat(std::vector<DatasetPtr> parts, const std::vector<std::string>& names) {
  if (parts.empty() || std::ranges::count(parts, nullptr) != 0) {
    fail<ArgumentError>("concat needs at least one dataset, and no null.");
  }
  return parts.size() == 1 ? parts[0] : std::make_shared<Concatenation>(std::move(parts), names);
}

DatasetPtr concat(std::vector<DatasetPtr> datasets) {
  std::vector<std::string> names;
  names.reserve(datasets.size());
  for (std::size_t i = 0; i < datasets.size(); ++i) names.push_back(fmt::format("datasets[{}]", i));
  return concat(std::move(datasets), names);
}

}  // namespace dlfeed
