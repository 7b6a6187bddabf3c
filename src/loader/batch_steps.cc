#include "loader/batch_steps.h"

#include <algorithm>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "transforms/mixture.h"

namespace dlfeed::detail {
namespace {

constexpr std::string_view kNeedsClasses = "{} needs num_classes, because the dataset does not list its classes.";

std::string default_image(const Schema& schema, std::string_view label) {
  if (schema.fields.size() != 2 || !schema.find(label)) return "image";
  return schema.fields[1 - schema.position_of(label)].name;
}

bool is_class_number(DType dtype, const Shape& shape) {
  return is_whole(dtype) && (shape.empty() || shape == Shape{1});
}

/// Changes the shares in place.
Value smoothed(std::span<float> shares, double smoothing) {
  if (smoothing != 0) {
    const double even = smoothing / static_cast<double>(shares.size());
    for (float& share : shares) share = static_cast<float>(share * (1 - smoothing) + even);
  }
  return Value::array(shares, {std::ssize(shares)});
}

}  // namespace

BatchSteps::BatchSteps(Steps steps, const Schema& schema, const Program& program, bool has_map)
    : steps_(std::move(steps)) {
  TypeChecker checker = {.fields = {}};
  checker.follow(steps_);
  if (checker.mixes.empty()) fail<ArgumentError>("batch_transforms has neither MixUp nor CutMix.");
  name_ = checker.mixes.front().first;
  label_ = checker.mixes.front().second.label;
  smoothing_ = checker.mixes.front().second.label_smoothing;
  for (const auto& [name, options] : checker.mixes) {
    const std::string image = options.image.empty() ? default_image(schema, label_) : options.image;
    if (image_.empty()) image_ = image;
    if (!classes_) classes_ = options.num_classes;
    if (image != image_ || options.label != label_ || (options.num_classes && options.num_classes != classes_)) {
      fail<ArgumentError>("{} and {} must agree in their image, label and num_classes.", name_, name);
    }
    if (options.label_smoothing != smoothing_)
      fail<ArgumentError>("{} and {} must agree in their label_smoothing, which every batch gets.", name_, name);
  }
  if (image_ == label_) fail<ArgumentError>("{} has '{}' as both its image and its label.", name_, image_);
  if (!has_map) check_fields(schema, program);
  const std::optional<std::size_t> label = schema.find(label_);
  const bool has_numbers = !label || is_class_number(schema.fields[*label].dtype, schema.fields[*label].shape);
  if (!classes_ && has_numbers && !schema.classes.empty()) classes_ = std::ssize(schema.classes);
}

void BatchSteps::check_fields(const Schema& schema, const Program& program) const {
  const auto slot_of = [&](const std::string& name, std::string_view argument) {
    const auto found = std::ranges::find(program.outputs, name, &Program::Output::name);
    if (found != program.outputs.end()) return found->slot;
    const auto field_of_output = [](const Program::Output& output) { return field_of_view(output.name); };
    if (std::ranges::count(program.outputs, name, field_of_output) != 0)
      fail<ArgumentError>("{} cannot mix Views.", name_);
    fail<ArgumentError>("{} needs the field '{}', but the loader delivers {}. Name the right one as its `{}`.", name_,
                        name, quoted_list(program.outputs, field_of_output), argument);
  };
  const std::size_t image = slot_of(image_, "image");
  for (const Program::Stage& stage : program.stages) {
    if (std::ranges::count(stage.trunk.slots, image) == 0) continue;
    for (const std::size_t partner : stage.trunk.slots) {
      if (partner == image || std::ranges::count(program.outputs, partner, &Program::Output::slot) == 0) continue;
      fail<ArgumentError>("{} would mix '{}' but not '{}', which belongs with it.", name_, image_,
                          program.slots[partner].type.name);
    }
  }

  const Program::Slot& label = program.slots[slot_of(label_, "label")];
  const Field& stored = schema.fields[label.position];
  if (label.has_steps) return;
  const bool has_numbers = is_class_number(stored.dtype, stored.shape);
  if (stored.kind != Kind::kArray || !(has_numbers || stored.shape.size() == 1)) {
    fail<ArgumentError>("{} needs a class's number, or a share for each class, but '{}' is {}.", name_, label_,
                        type_of(stored));
  }
  if (has_numbers && !classes_ && schema.classes.empty()) fail<ArgumentError>(kNeedsClasses, name_);
  if (has_numbers && classes_ && *classes_ < std::ssize(schema.classes)) {
    fail<ArgumentError>("{} has num_classes={}, but the dataset has {}.", name_, *classes_, schema.classes.size());
  }
}

void BatchSteps::soften(Plan& label, Scratch& scratch) const {
  const Value value = label.value();
  const bool is_array = value.kind() == Kind::kArray;
  if (!is_array || !is_class_number(value.dtype(), value.shape())) {
    if (!is_array || value.shape().size() != 1 || value.shape()[0] != classes_.value_or(value.shape()[0])) {
      fail<ArgumentError>("{} needs a class's number, or a share for each class, but '{}' is {}.", name_, label_,
                          type_of(value));
    }
    if (smoothing_ == 0) return label.cast(DType::kFloat32);
    const std::span<float> shares = scratch.allocate<float>(value.shape().elements());
    cast_elements(value.data().data(), value.dtype(), shares.data(), DType::kFloat32, shares.size());
    return label.set(smoothed(shares, smoothing_));
  }
  if (!classes_) fail<ArgumentError>(kNeedsClasses, name_);
  std::int64_t number = 0;
  cast_elements(value.data().data(), value.dtype(), &number, DType::kInt64, 1);
  if (number < 0 || number >= *classes_) {
    fail<ArgumentError>("{} has num_classes={}, but the label is {}.", name_, *classes_, number);
  }
  const std::span<float> shares = scratch.allocate<float>(static_cast<std::size_t>(*classes_));
  std::ranges::fill(shares, 0.0F);
  shares[number] = 1;
  label.set(smoothed(shares, smoothing_));
}

void BatchSteps::run(std::span<const Column> columns, std::size_t rows, Stripe stripe, Rng& rng,
                     Scratch& scratch) const {
  const auto stack_of = [&](const std::string& name) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    if (column == columns.end())
      fail<ArgumentError>("{} needs the field '{}', which the map does not give.", name_, name);
    if (column->outcome().ragged) fail<ArgumentError>("{} cannot mix '{}', whose rows differ in length.", name_, name);
    const Form& form = column->outcome().form;
    constexpr std::size_t kCacheLine = 64;
    const std::size_t width = round_up(divide_up(form.bytes(), stripe.count), kCacheLine);
    const auto edge = [&](std::size_t number) { return std::min(number * width, form.bytes()); };
    return Mixture::Stack{name, form, column->data(), edge(stripe.number), edge(stripe.number + 1)};
  };
  const Mixture mixture = {rows, stack_of(image_), stack_of(label_)};
  TransformContext context = {.rng = rng, .scratch = scratch, .plans = {}, .mixture = &mixture};
  for (const Step& step : steps_) step.transform().apply(context);
}

}  // namespace dlfeed::detail
