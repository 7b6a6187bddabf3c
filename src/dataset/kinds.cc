#include "dataset/kinds.h"

#include <fmt/ranges.h>

#include <variant>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dataset/classes.h"
#include "dataset/reading.h"
#include "dataset/view.h"
#include "dlfeed/text_list.h"
#include "formats/file_values.h"
#include "formats/labels.h"
#include "formats/npy_header.h"

namespace dlfeed {
namespace {

bool holds_bytes(const Field& field) {
  return field.kind != Kind::kArray || (field.dtype == DType::kUInt8 && field.shape.size() == 1);
}

bool holds_integers(const Field& field) { return is_integer_array(field) && field.shape.size() <= 1; }

/// Text as it is, and integers with spaces between them.
StringList labels_as_text(const Dataset& dataset, std::size_t position) {
  StringList labels;
  for_each_value(dataset, position, [&](std::uint64_t /*index*/, const Value& value) {
    if (value.kind() != Kind::kArray) return labels.push_back(value.as_text());
    std::vector<std::int64_t> numbers(value.shape().elements());
    cast_elements(value.data().data(), value.dtype(), numbers.data(), DType::kInt64, numbers.size());
    labels.push_back(fmt::format("{}", fmt::join(numbers, " ")));
  });
  return labels;
}

formats::MultiHotLabels several_labels(const Dataset& dataset, std::size_t position) {
  const StringList cells = labels_as_text(dataset, position);
  if (dataset.schema().fields[position].kind != Kind::kTextList) return {cells, dataset.limits()};
  StringList names;
  formats::Lists<std::string_view> lists;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    for (const std::string& name : items_of_text_list(cells[row])) names.push_back(name);
    lists.ends.push_back(names.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) lists.items.push_back(names[i]);
  return {std::move(lists), dataset.limits()};
}

class KindView final : public ViewOfOne {
 public:
  KindView(DatasetPtr whole, const std::map<std::string, FieldKind>& kinds, std::string class_field)
      : ViewOfOne(std::move(whole)),
        class_field_(std::move(class_field)),
        schema_(whole_->schema()),
        conversions_(schema_.fields.size(), Conversion::kNone) {
    for (const auto& [name, kind] : kinds) convert(schema_.position_of(name), kind);
  }

  const Schema& schema() const override { return schema_; }

  void read(ReadContext& context) const override {
    whole_->read(context);
    for (const std::size_t position : context.wanted) context.values[position] = converted(position, context);
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    return conversions_[field] == Conversion::kNone ? whole_->origin_of_field(field, index, samples)
                                                    : FieldOrigin{this, field, index, samples};
  }

 private:
  enum class Conversion : std::uint8_t { kNone, kSameBytes, kNpyFile, kClass, kClasses };

  void convert(std::size_t position, FieldKind kind) {
    Field& field = schema_.fields[position];
    const bool has_classes = std::ranges::count(possible_class_fields(whole_->schema()), field.name) != 0;
    if ((kind == FieldKind::kArray && field.kind == Kind::kArray) ||
        (kind == FieldKind::kClass && has_classes && is_whole_number(field)) ||
        (kind == FieldKind::kClasses && has_classes && field.dtype == DType::kFloat32))
      return;
    if (kind == FieldKind::kClass || kind == FieldKind::kClasses) {
      if (field.kind == Kind::kText || field.kind == Kind::kBytes || holds_integers(field) ||
          (field.kind == Kind::kTextList && kind == FieldKind::kClasses))
        return number_classes(position, kind);
    } else if (kind != FieldKind::kPath && holds_bytes(field)) {
      return reinterpret(position, kind);
    }
    fail<ArgumentError>("The field '{}' is {}, so its kind cannot be '{}'.", field.name, type_of(field), name_of(kind));
  }

  void reinterpret(std::size_t position, FieldKind kind) {
    Field& field = schema_.fields[position];
    conversions_[position] = Conversion::kSameBytes;
    if (kind != FieldKind::kArray) {
      field = {field.name, kind == FieldKind::kImage  ? Kind::kImage
                           : kind == FieldKind::kText ? Kind::kText
                                                      : Kind::kBytes};
      return;
    }
    std::vector<Value> values(schema_.fields.size());
    const auto read_value = [&](std::size_t index, Scratch& scratch) {
      read_checked(*whole_, {index, {&position, 1}, values, scratch});
      return values[position].data();
    };
    if (Scratch scratch; size() != 0 && text_of(read_value(0, scratch)).starts_with(formats::kNpyMagic)) {
      conversions_[position] = Conversion::kNpyFile;
      field = formats::field_of_arrays(field.name, 1, read_value, /*sizes_differ=*/true);
    } else {
      field = {field.name, Kind::kArray, DType::kUInt8, {kVaries}};
    }
  }

  void number_classes(std::size_t position, FieldKind kind) {
    Field& field = schema_.fields[position];
    if (!std::holds_alternative<std::monostate>(labels_))
      fail<ArgumentError>(
          "A dataset has one list of classes, so `kinds` can make only one field 'class' or 'classes'.");
    if (kind == FieldKind::kClass) {
      conversions_[position] = Conversion::kClass;
      schema_.classes = labels_.emplace<formats::ClassLabels>(labels_as_text(*whole_, position)).classes;
      field = {.name = field.name, .dtype = DType::kInt64};
    } else {
      conversions_[position] = Conversion::kClasses;
      auto& labels = labels_.emplace<formats::MultiHotLabels>(several_labels(*whole_, position));
      const bool are_named =
          field.name == class_field_ && is_integer_array(field) && labels.classes.size() <= schema_.classes.size();
      if (are_named && (labels.classes.empty() || labels.classes[0] == "0")) labels.classes = schema_.classes;
      schema_.classes = labels.classes;
      field = labels.field(field.name);
    }
  }

  Value converted(std::size_t position, const ReadContext& context) const {
    const Field& field = schema_.fields[position];
    const Value& stored = context.values[position];
    switch (conversions_[position]) {
      case Conversion::kSameBytes:
        return field.kind == Kind::kArray ? Value::array(DType::kUInt8, {std::ssize(stored.data())}, stored.data())
                                          : string_value(field.kind, stored.data());
      case Conversion::kNpyFile:
        return formats::value_of_file(field, stored.data(), context.scratch);
      case Conversion::kClass:
        return Value::scalar(std::get<formats::ClassLabels>(labels_).labels[context.index], context.scratch);
      case Conversion::kClasses:
        return std::get<formats::MultiHotLabels>(labels_).value(context.index, context.scratch);
      default:
        return stored;
    }
  }

  std::string class_field_;
  Schema schema_;
  /// The conversion of each field.
  std::vector<Conversion> conversions_;
  std::variant<std::monostate, formats::ClassLabels, formats::MultiHotLabels> labels_;
};

}  // namespace

DatasetPtr with_kinds(DatasetPtr dataset, const std::map<std::string, FieldKind>& kinds,
                      const std::string& class_field) {
  return kinds.empty() ? dataset : std::make_shared<KindView>(std::move(dataset), kinds, class_field);
}

}  // namespace dlfeed
