#include "dlfeed/verify.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "core/cast.h"
#include "core/fail.h"
#include "core/roles.h"
#include "dataset/pipeline.h"
#include "dataset/reading.h"
#include "dlfeed/text_list.h"
#include "image/decode.h"
#include "io/backoff.h"
#include "transforms/coordinates.h"

namespace dlfeed {
namespace {

void check_finite(const std::string& field, Bytes elements, DType dtype, bool allows_nan = false) {
  const std::string_view name = name_of(dtype);
  if (name.find("float") == std::string_view::npos && !name.starts_with("complex")) return;
  const DType part = dtype == DType::kComplex64    ? DType::kFloat32
                     : dtype == DType::kComplex128 ? DType::kFloat64
                                                   : dtype;
  std::array<double, 512> numbers;
  for (std::size_t at = 0; at < elements.size(); at += numbers.size() * size_of(part)) {
    const std::span some(numbers.data(), std::min(numbers.size(), (elements.size() - at) / size_of(part)));
    cast_elements(&elements[at], part, some.data(), DType::kFloat64, some.size());
    const auto bad = std::ranges::find_if_not(
        some, [&](double number) { return allows_nan ? !std::isinf(number) : std::isfinite(number); });
    if (bad == some.end()) continue;
    const std::size_t element = (at + static_cast<std::size_t>(bad - some.begin()) * size_of(part)) / size_of(dtype);
    fail<SampleError>("The field '{}' has {} at element {}.", field, std::isnan(*bad) ? "NaN" : "infinity", element);
  }
}

void check_value(const Field& field, const Value& value, const Limits& limits, bool allows_nan, Scratch& scratch) {
  if (value.kind() == Kind::kArray) check_finite(field.name, value.data(), value.dtype(), allows_nan);
  if (value.kind() == Kind::kTextList) items_of_text_list(value.as_text());
  if (value.kind() != Kind::kImage) return;
  const image::Pixels pixels = image::Encoded(value.data(), limits).decode(image::DecodeMode::kUnchanged, scratch);
  check_finite(field.name,
               {pixels.data, pixels.stride * static_cast<std::size_t>(pixels.height - 1) + pixels.row_bytes()},
               pixels.dtype);
}

/// `image` is empty where the sample has no image file.
void check_boxes(const Field& field, const Value& value, std::optional<image::Size> image, Scratch& scratch) {
  // Tools round a box's corner and its size apart.
  constexpr double kTolerance = 0.5;
  const geometry::Boxes boxes(value, field.annotation.box_format, field.name, scratch);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const geometry::Corners box = boxes[i];
    const double shorter_side = std::min(box.width(), box.height());
    const bool is_outside =
        image && std::min({box.left, box.top, image->width - box.right, image->height - box.bottom}) < -kTolerance;
    if (shorter_side > 0 && !is_outside) continue;
    fail<SampleError>("Box {} of '{}', from ({:g}, {:g}) to ({:g}, {:g}), {}.", i, field.name, box.left, box.top,
                      box.right, box.bottom,
                      shorter_side < 0 ? "is reversed"
                      : shorter_side > 0
                          ? fmt::format("reaches outside its image of {}x{} pixels", image->width, image->height)
                          : "is empty");
  }
}

void check_annotations(const Schema& schema, std::span<const Value> values, const Limits& limits, Scratch& scratch) {
  if (std::ranges::none_of(schema.fields, describes_objects, &Field::annotation)) return;
  check_box_counts(schema, values);
  std::optional<image::Size> size;
  if (const std::optional<std::size_t> image = annotated_image(schema))
    size = image::Encoded(values[*image].data(), limits).shown_size(schema.fields[*image].follows_exif);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& field = schema.fields[i];
    if (field.annotation.role == Role::kBoxes) check_boxes(field, values[i], size, scratch);
    const Shape& shape = values[i].shape();
    if (size && is_instance_masks(field.annotation) && !values[i].data().empty() &&
        (shape[1] != size->height || shape[2] != size->width)) {
      fail<SampleError>("The masks '{}' have {}x{} pixels, and their image {}x{}.", field.name, shape[2], shape[1],
                        size->width, size->height);
    }
  }
}

/// A few unreadable files are a finding, but on a dead mount each sample would wait out all its retries.
constexpr int kMostFaultsInARow = 8;

std::optional<Problem> problem_of(const Dataset& dataset, std::span<const std::size_t> fields, std::uint64_t index,
                                  bool allows_nan, std::atomic<int>& faults_in_a_row) {
  thread_local Scratch scratch;
  scratch.reset();
  Problem problem = {.index = index};
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const io::RetriesExhausted& error) {
      if (++faults_in_a_row >= kMostFaultsInARow) throw;
      if (problem.message.empty()) problem.message = error.what();
    } catch (const Error& error) {
      if (problem.message.empty()) problem.message = error.what();
    }
  };
  attempt([&] {
    const std::span<Value> values = scratch.allocate<Value>(fields.size());
    read_checked(dataset, {index, fields, values, scratch});
    faults_in_a_row = 0;
    for (const std::size_t field : fields)
      check_value(dataset.schema().fields[field], values[field], dataset.limits(), allows_nan, scratch);
    check_annotations(dataset.schema(), values, dataset.limits(), scratch);
  });
  attempt([&] { problem.key = dataset.read_key(index, {.may_retry = problem.message.empty()}); });
  if (problem.message.empty()) return std::nullopt;
  problem.message = fmt::format("{}: {}", dataset.describe(index), problem.message);
  return problem;
}

}  // namespace

std::vector<Problem> verify(const Dataset& dataset, const VerifyOptions& options) {
  std::atomic<int> faults_in_a_row = 0;
  const std::vector<std::size_t> fields = all_fields(dataset.schema());
  const bool allows_nan = std::ranges::any_of(dataset.stored_parts(), &StoredPart::may_have_missing_values);
  std::mutex mutex;  // Guards these two.
  std::vector<Problem> problems;
  std::uint64_t done = 0;

  const auto check = [&](std::uint64_t index) {
    std::optional<Problem> problem = problem_of(dataset, fields, index, allows_nan, faults_in_a_row);
    const std::lock_guard lock(mutex);
    if (problem) problems.push_back(std::move(*problem));
    if (options.progress) options.progress({++done, dataset.size()});
  };
  Pipeline(options.jobs, dataset)
      .run(0, dataset.size(), tbb::make_filter<std::uint64_t, void>(tbb::filter_mode::parallel, check));
  std::ranges::sort(problems, {}, &Problem::index);
  for (const StoredPart& part : dataset.stored_parts()) {
    for (const std::string& message : part.corruption) problems.push_back({dataset.size(), "", message});
  }
  return problems;
}

}  // namespace dlfeed
