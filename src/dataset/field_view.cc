#include "dataset/field_view.h"

#include <algorithm>

#include "core/fields.h"
#include "core/roles.h"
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
    ReadContext inner = in_whole(context);
    whole_->read(inner);
    for (const std::size_t field : context.wanted) context.values[field] = inner.values[positions_[field]];
    context.bytes_read = inner.bytes_read;
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    ReadContext inner = in_whole(context);
    whole_->locate(inner, requests);
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    return whole_->origin_of_field(positions_[field], index, samples);
  }

 private:
  /// The same context, with the positions that the fields have in the whole dataset.
  ReadContext in_whole(ReadContext context) const {
    const std::size_t fields = whole_->schema().fields.size();
    if (!context.rooms.empty()) {
      const std::span<std::span<std::byte>> rooms = context.scratch.allocate<std::span<std::byte>>(fields);
      std::ranges::fill(rooms, std::span<std::byte>());
      for (const std::size_t field : context.wanted) rooms[positions_[field]] = context.rooms[field];
      context.rooms = rooms;
    }
    const std::span<std::size_t> wanted = context.scratch.allocate<std::size_t>(context.wanted.size());
    std::ranges::transform(context.wanted, wanted.begin(), [&](std::size_t field) { return positions_[field]; });
    context.wanted = wanted;
    context.values = context.scratch.allocate<Value>(fields);
    for (const std::size_t field : wanted) context.values[field] = {};
    return context;
  }

  Schema schema_;
  std::vector<std::size_t> positions_;  // In the whole's schema.
};

class RolesView final : public ViewOfOne {
 public:
  RolesView(DatasetPtr whole, const Roles& roles)
      : ViewOfOne(std::move(whole)), schema_(with_roles(whole_->schema(), roles)) {}

  const Schema& schema() const override { return schema_; }

 private:
  Schema schema_;
};

}  // namespace

DatasetPtr with_roles(DatasetPtr dataset, const Roles& roles) {
  return roles == Roles() ? dataset : std::make_shared<RolesView>(std::move(dataset), roles);
}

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
