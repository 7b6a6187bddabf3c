#include "dataset/field_view.h"

#include <algorithm>

#include "core/fields.h"
#include "dataset/view.h"

namespace dlfeed {
namespace {

class FieldView final : public ViewOfOne {
 public:
  FieldView(DatasetPtr whole, const std::vector<FieldChoice>& choices) : ViewOfOne(std::move(whole)) {
    schema_.classes = whole_->schema().classes;
    for (const FieldChoice& choice : choices) {
      positions_.push_back(whole_->schema().position_of(choice.stored));
      check_field_name(choice.name);
      if (schema_.find(choice.name)) fail<ArgumentError>("The field '{}' is asked for twice.", choice.name);
      schema_.fields.push_back(whole_->schema().fields[positions_.back()]);
      schema_.fields.back().name = choice.name;
    }
  }

  const Schema& schema() const override { return schema_; }

  void read(ReadContext& context) const override {
    const std::span<const std::size_t> wanted = in_whole(context.wanted, context.scratch);
    ReadContext inner = context;
    inner.wanted = wanted;
    inner.values = context.scratch.allocate<Value>(whole_->schema().fields.size());
    for (const std::size_t field : wanted) inner.values[field] = {};
    if (!context.rooms.empty()) {
      const std::span<std::span<std::byte>> rooms = context.scratch.allocate<std::span<std::byte>>(inner.values.size());
      std::ranges::fill(rooms, std::span<std::byte>());
      for (const std::size_t field : context.wanted) rooms[positions_[field]] = context.rooms[field];
      inner.rooms = rooms;
    }
    whole_->read(inner);
    for (const std::size_t field : context.wanted) context.values[field] = inner.values[positions_[field]];
    context.bytes_read = inner.bytes_read;
  }

  void locate(const formats::LocateContext& context) const override {
    dlfeed::locate(*whole_,
                   {context.index, in_whole(context.wanted, context.scratch), context.scratch, context.requests});
  }

 private:
  std::span<const std::size_t> in_whole(std::span<const std::size_t> fields, Scratch& scratch) const {
    const std::span<std::size_t> positions = scratch.allocate<std::size_t>(fields.size());
    std::ranges::transform(fields, positions.begin(), [&](std::size_t field) { return positions_[field]; });
    return positions;
  }

  Schema schema_;
  std::vector<std::size_t> positions_;  // In the whole's schema.
};

}  // namespace

DatasetPtr choose_fields(DatasetPtr dataset, const std::vector<FieldChoice>& choices) {
  const auto is_same = [](const FieldChoice& choice, const Field& field) {
    return choice.name == field.name && choice.stored == field.name;
  };
  if (std::ranges::equal(choices, dataset->schema().fields, is_same)) return dataset;
  return std::make_shared<FieldView>(std::move(dataset), choices);
}

std::vector<FieldChoice> default_fields(const Schema& schema) {
  std::vector<FieldChoice> choices;
  if (schema.find("image")) choices.emplace_back("image");
  for (const Field& field : schema.fields) {
    if (field.name != "image" && field.name != "label") choices.emplace_back(field.name);
  }
  // With no image, the order that the writer chose stands.
  if (const auto label = schema.find("label")) {
    choices.emplace(choices.begin() + static_cast<std::ptrdiff_t>(schema.find("image") ? 1 : *label), "label");
  }
  return choices;
}

}  // namespace dlfeed
