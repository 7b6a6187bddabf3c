#include "dlfeed/verify.h"

#include <tbb/global_control.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/cast.h"
#include "core/cpus.h"
#include "core/fail.h"
#include "core/ranks.h"
#include "dataset/reading.h"
#include "image/decode.h"

namespace dlfeed {
namespace {

void check_finite(const std::string& field, Bytes elements, DType dtype) {
  const std::string_view name = name_of(dtype);
  if (name.find("float") == std::string_view::npos && !name.starts_with("complex")) return;
  const DType part = dtype == DType::kComplex64    ? DType::kFloat32
                     : dtype == DType::kComplex128 ? DType::kFloat64
                                                   : dtype;
  std::array<double, 512> numbers;
  for (std::size_t at = 0; at < elements.size(); at += numbers.size() * size_of(part)) {
    const std::span some(numbers.data(), std::min(numbers.size(), (elements.size() - at) / size_of(part)));
    cast_elements(&elements[at], part, some.data(), DType::kFloat64, some.size());
    const auto bad = std::ranges::find_if_not(some, [](double number) { return std::isfinite(number); });
    if (bad == some.end()) continue;
    const std::size_t element = (at + static_cast<std::size_t>(bad - some.begin()) * size_of(part)) / size_of(dtype);
    fail<SampleError>("The field '{}' has {} at element {}.", field, std::isnan(*bad) ? "NaN" : "infinity", element);
  }
}

void check_value(const Field& field, const Value& value, const Limits& limits, Scratch& scratch) {
  if (value.kind() == Kind::kArray) check_finite(field.name, value.data(), value.dtype());
  if (value.kind() != Kind::kImage) return;
  const image::Pixels pixels = image::Encoded(value.data(), limits).decode(image::DecodeMode::kUnchanged, scratch);
  check_finite(field.name,
               {pixels.data, pixels.stride * static_cast<std::size_t>(pixels.height - 1) + pixels.row_bytes()},
               pixels.dtype);
}

std::optional<Problem> problem_of(const Dataset& dataset, std::span<const std::size_t> fields, std::uint64_t index) {
  thread_local Scratch scratch;
  scratch.reset();
  Problem problem = {.index = index};
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      if (problem.message.empty()) problem.message = error.what();
    }
  };
  attempt([&] {
    const std::span<Value> values = scratch.allocate<Value>(fields.size());
    read_checked(dataset, index, fields, values, scratch);
    for (const std::size_t field : fields)
      check_value(dataset.schema().fields[field], values[field], dataset.limits(), scratch);
  });
  attempt([&] { problem.key = dataset.key(index); });
  return problem.message.empty() ? std::nullopt : std::optional(std::move(problem));
}

}  // namespace

std::vector<Problem> verify(const Dataset& dataset, const VerifyOptions& options) {
  if (options.jobs == 0U) fail<ArgumentError>("Verifying needs at least 1 job.");
  const std::size_t jobs = options.jobs ? *options.jobs : share_of_cpus(current_ranks().local_size);
  const std::vector<std::size_t> fields = all_fields(dataset.schema());
  std::mutex mutex;  // Guards these two.
  std::vector<Problem> problems;
  std::uint64_t done = 0;

  // Samples go out in order, for the sake of streams and of chunks that span many.
  std::uint64_t next = 0;
  const auto deal = [&](tbb::flow_control& control) {
    if (next == dataset.size()) control.stop();
    return next++;
  };
  const auto check = [&](std::uint64_t index) {
    std::optional<Problem> problem = problem_of(dataset, fields, index);
    const std::lock_guard lock(mutex);
    if (problem) problems.push_back(std::move(*problem));
    if (options.progress) options.progress(++done);
  };
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, jobs);
  tbb::task_arena(static_cast<int>(jobs)).execute([&] {
    tbb::parallel_pipeline(2 * jobs, tbb::make_filter<void, std::uint64_t>(tbb::filter_mode::serial_in_order, deal) &
                                         tbb::make_filter<std::uint64_t, void>(tbb::filter_mode::parallel, check));
  });
  std::ranges::sort(problems, {}, &Problem::index);
  return problems;
}

}  // namespace dlfeed
