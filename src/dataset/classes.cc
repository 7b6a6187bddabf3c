#include "dataset/classes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "dataset/reading.h"
#include "dataset/view.h"
#include "formats/labels.h"

namespace dlfeed {
namespace {

bool is_integer_name(const std::string& name) { return parse_as<std::int64_t>(name).has_value(); }

/// Whether its values are multi-hot vectors over that many classes.
bool is_multi_hot(const Field& field, std::int64_t classes) {
  return field == Field{field.name, Kind::kArray, DType::kFloat32, {classes}};
}

/// Finds a label's place in a list of classes.
class ClassIndex {
 public:
  explicit ClassIndex(const std::vector<std::string>& classes) : size_(std::ssize(classes)) {
    for (std::int64_t place = 0; const std::string& name : classes) {
      by_name_.emplace(formats::class_name(name), place);
      if (const auto number = parse_as<std::int64_t>(name)) by_number_.emplace(*number, place);
      ++place;
    }
  }

  std::optional<std::int64_t> of_name(const std::string& name) const {
    const auto found = by_name_.find(formats::class_name(name));
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<std::int64_t> of_number(std::int64_t number) const {
    if (by_number_.empty()) return number >= 0 && number < size_ ? std::optional(number) : std::nullopt;
    const auto found = by_number_.find(number);
    return found == by_number_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::int64_t size_;
  std::map<std::string, std::int64_t> by_name_;
  std::map<std::int64_t, std::int64_t> by_number_;
};

class RenumberedView final : public ViewOfOne {
 public:
  RenumberedView(DatasetPtr whole, std::vector<std::size_t> positions, const std::vector<std::string>& classes)
      : ViewOfOne(std::move(whole)),
        schema_{whole_->schema().fields, classes},
        index_(classes),
        positions_(std::move(positions)) {
    const std::vector<std::string>& old_names = whole_->schema().classes;
    const bool are_numbers = std::ranges::all_of(old_names, is_integer_name);
    for (const std::string& name : old_names) {
      const std::optional<std::int64_t> by_name = index_.of_name(name);
      new_labels_.push_back(by_name || !are_numbers ? by_name : index_.of_number(*parse_as<std::int64_t>(name)));
    }
    std::erase_if(positions_, [&](std::size_t position) { return !retype(schema_.fields[position]); });
  }

  const Schema& schema() const override { return schema_; }
  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(join_lines(schema_.classes)), whole_->fingerprint());
  }

  void read(ReadContext& context) const override {
    whole_->read(context);
    for (const std::size_t position : context.wanted) {
      if (std::ranges::count(positions_, position) == 0) continue;
      Value& value = context.values[position];
      value = schema_.fields[position].dtype == DType::kInt64 ? renumbered(value, context.scratch)
                                                              : reordered(value, context.scratch);
    }
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    return std::ranges::count(positions_, field) == 0 ? whole_->origin_of_field(field, index, samples)
                                                      : FieldOrigin{this, field, index, samples};
  }

  /// Whether any label could be outside the list.
  bool may_fail() const {
    return new_labels_.empty() || std::ranges::count(new_labels_, std::optional<std::int64_t>()) != 0;
  }

 private:
  /// False for a field whose values stay, such as a vector that has an element for each of the new classes already.
  bool retype(Field& field) const {
    const Shape one_each = {std::ssize(schema_.classes)};
    if (field.annotation.is_per_box && new_labels_.empty()) return false;  // Its numbers only get names.
    if (is_whole_number(field)) {
      field.dtype = DType::kInt64;
    } else if (is_multi_hot(field, std::ssize(new_labels_))) {
      field.shape = one_each;
    } else if (field.kind != Kind::kArray || field.shape != one_each || !new_labels_.empty()) {
      fail<ArgumentError>(
          R"(The field '{}' is {}, so `classes` cannot number it. `kinds` can make it "class" or "classes".)",
          field.name, type_of(field));
    } else {
      return false;
    }
    return true;
  }

  std::int64_t new_label(std::int64_t old) const {
    const bool has_name = old >= 0 && old < std::ssize(new_labels_);
    const std::optional<std::int64_t> label = has_name              ? new_labels_[static_cast<std::size_t>(old)]
                                              : new_labels_.empty() ? index_.of_number(old)
                                                                    : std::nullopt;
    if (label) return *label;
    fail<SampleError>("Its label '{}' is not among the {} `classes`.",
                      has_name ? whole_->schema().classes[static_cast<std::size_t>(old)] : std::to_string(old),
                      schema_.classes.size());
  }

  Value renumbered(const Value& label, Scratch& scratch) const {
    return Value::array(DType::kInt64, label.shape(), Value::scalar(new_label(whole_number_in(label)), scratch).data());
  }

  Value reordered(const Value& multi_hot, Scratch& scratch) const {
    const std::span<float> shares = scratch.allocate<float>(schema_.classes.size());
    std::ranges::fill(shares, 0.0F);
    for (std::size_t old = 0; old < new_labels_.size(); ++old) {
      const auto share = load<float>(multi_hot.data(), old * sizeof(float));
      if (share != 0) shares[static_cast<std::size_t>(new_label(static_cast<std::int64_t>(old)))] = share;
    }
    return Value::array(shares, {std::ssize(shares)});
  }

  Schema schema_;
  ClassIndex index_;
  std::vector<std::size_t> positions_;
  /// The new label of each of the old classes.
  std::vector<std::optional<std::int64_t>> new_labels_;
};

}  // namespace

DatasetPtr with_classes(DatasetPtr dataset, const std::vector<std::size_t>& positions,
                        const std::vector<std::string>& classes, bool checks_now) {
  if (dataset->schema().classes == classes) return dataset;
  auto view = std::make_shared<RenumberedView>(std::move(dataset), positions, classes);
  for (const std::size_t position : positions) {
    if (checks_now && view->may_fail())
      for_each_value(*view, position, [](std::uint64_t /*index*/, const Value& /*label*/) {});
  }
  return view;
}

std::vector<std::string> possible_class_fields(const Schema& schema) {
  if (schema.classes.empty()) return {};
  if (schema.find("label")) return {"label"};
  if (const auto labels = schema.find("labels"); labels && schema.fields[*labels].annotation.is_per_box)
    return {"labels"};
  std::vector<std::string> names;
  for (const Field& field : schema.fields) {
    if (is_whole_number(field) || is_multi_hot(field, std::ssize(schema.classes))) names.push_back(field.name);
  }
  return names;
}

std::vector<std::string> unite_classes(const std::vector<DatasetPtr>& datasets) {
  const auto count_classes = [](const DatasetPtr& dataset) { return dataset->schema().classes.size(); };
  const std::vector<std::string>& longest = (*std::ranges::max_element(datasets, {}, count_classes))->schema().classes;
  std::set<std::string, decltype(&python_less)> all(longest.begin(), longest.end(), python_less);
  for (const DatasetPtr& dataset : datasets) {
    const std::vector<std::string>& classes = dataset->schema().classes;
    if (classes != longest) all.insert(classes.begin(), classes.end());
  }
  return all.size() == longest.size() ? longest : std::vector(all.begin(), all.end());
}

void check_class_list(const std::vector<std::string>& classes) {
  std::set<std::string> seen;
  for (const std::string& name : classes) {
    if (!seen.insert(formats::class_name(name)).second) fail<ArgumentError>("`classes` has '{}' twice.", name);
  }
}

}  // namespace dlfeed
