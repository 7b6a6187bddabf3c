#include "tools/presets.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "dlfeed/transforms.h"

namespace dlfeed::tools {
namespace {

Steps steps_of(const std::string& preset, int size) {
  using namespace transforms;
  const Normalize normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  if (preset == "eval") return {Resize(size * 256 / 224), CenterCrop(size), normalize};
  return {RandomResizedCrop(size), RandomHorizontalFlip(), normalize};
}

void add_image_steps(LoaderOptions& loader, const Schema& schema, const std::string& preset, int size) {
  // Annotations go through the steps of their image.
  std::vector<std::string> annotations;
  for (const Field& field : schema.fields) {
    if (field.annotation.role != Role::kPlain) annotations.push_back(field.name);
  }
  for (const Field& field : schema.fields) {
    const bool is_pixels =
        field.kind == Kind::kArray && field.dtype == DType::kUInt8 && field.shape.size() == 3 && field.shape[2] == 3;
    if (field.annotation != Annotation() || !(field.kind == Kind::kImage || (is_pixels && !preset.empty()))) continue;
    std::vector<std::string> key = std::exchange(annotations, {});
    key.insert(key.begin(), field.name);
    loader.transforms[key] = steps_of(preset, size);
  }
  if (loader.transforms.empty() && !preset.empty())
    fail<ArgumentError>("--preset {} needs images, and the dataset has none. Use --preset none.", preset);
}

struct Flatten final : Transform {
  void apply(TransformContext& context) const override {
    const Value& value = context.value();
    context.set(Value::array(value.dtype(), {static_cast<std::int64_t>(value.shape().elements())}, value.data()));
  }
  bool is_repeatable() const override { return true; }
};

/// A loader pads a first axis by itself. Rows that may differ in any other way are joined end to end.
void join_uneven_fields(LoaderOptions& loader, const Schema& schema) {
  for (const Field& field : schema.fields) {
    const auto is_in_key = [&](const Transforms::Entry& entry) {
      return std::ranges::count(entry.key.names, field.name) != 0;
    };
    if (std::ranges::any_of(loader.transforms, is_in_key)) continue;
    const auto varying_axes = std::ranges::count(field.shape, kVaries);
    if (field.kind == Kind::kImage || varying_axes > 1) {
      loader.transforms[field.name] = {Flatten()};
      loader.ragged.emplace_back(field.name);
    } else if (varying_axes == 1 && field.shape[0] != kVaries) {
      loader.ragged.emplace_back(field.name, std::ranges::find(field.shape, kVaries) - field.shape.begin());
    }
  }
}

}  // namespace

LoaderOptions loader_for(const Schema& schema, const std::string& preset, int size) {
  LoaderOptions loader = {.batch_size = 64, .shuffle = preset != "eval"};
  if (preset != "none") add_image_steps(loader, schema, preset, size);
  join_uneven_fields(loader, schema);
  return loader;
}

}  // namespace dlfeed::tools
