#include "dataset/reading.h"

#include <numeric>

#include "core/fail.h"
#include "core/fields.h"
#include "core/index.h"

namespace dlfeed {
namespace {

std::string description(const Dataset& dataset, std::uint64_t index) {
  try {
    if (index < dataset.size()) return dataset.describe(index);
  } catch (const std::exception&) {
    // The first fault is the one to report.
  }
  return fmt::format("Sample {}", index);
}

std::exception_ptr nest_in_error(const std::string& message) {
  try {
    std::throw_with_nested(Error(message));
  } catch (const Error&) {
    return std::current_exception();
  }
}

}  // namespace

void locate_if_possible(const Dataset& dataset, ReadContext context, ReadRequests& requests) try {
  if (context.index < dataset.size()) dataset.locate(context, requests);
} catch (...) {
  // The requests that were added before the error are still of use.
}

std::uint64_t read_checked(const Dataset& dataset, ReadContext context) {
  check_index(context.index, dataset.size());
  const std::span<const std::size_t> wanted = context.wanted;
  const std::span<Value> values = context.values;
  // A value that the dataset forgets to set must not be the last sample's.
  for (const std::size_t position : wanted) values[position] = {};
  dataset.read(context);

  const std::vector<Field>& fields = dataset.schema().fields;
  for (const std::size_t position : wanted) {
    Value& value = values[position];
    if (!holds(fields[position], value)) {
      fail("The dataset gave {} for the field '{}', and its schema says {}.", type_of(value), fields[position].name,
           type_of(fields[position]));
    }
    const auto address = reinterpret_cast<std::uintptr_t>(value.data().data());
    if ((address & (std::min<std::size_t>(size_of(value.dtype()), 8) - 1)) != 0) value = value.copy_to(context.scratch);
  }
  return context.bytes_read;
}

bool is_remote(const Dataset& dataset) { return std::ranges::any_of(dataset.stored_parts(), &StoredPart::is_remote); }

std::vector<std::size_t> all_fields(const Schema& schema) {
  std::vector<std::size_t> positions(schema.fields.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::exception_ptr with_sample_context(const Dataset& dataset, std::uint64_t index, std::string_view advice) {
  const auto blamed = [&](const std::exception& error) { return description(dataset, index) + ": " + error.what(); };
  try {
    throw;
  } catch (const IndexError&) {
    return std::current_exception();
  } catch (const SampleError& error) {
    return std::make_exception_ptr(SampleError(blamed(error).append(advice.empty() ? "" : "\n").append(advice)));
  } catch (const IoError& error) {
    return std::make_exception_ptr(IoError(blamed(error), error.code()));
  } catch (const ArgumentError& error) {
    return std::make_exception_ptr(ArgumentError(blamed(error)));
  } catch (const Error& error) {
    return std::make_exception_ptr(Error(blamed(error)));
  } catch (const std::exception& error) {
    return nest_in_error(blamed(error));
  } catch (...) {
    return nest_in_error(description(dataset, index) + ": an exception of an unknown type was thrown.");
  }
}

void for_each_value(const Dataset& dataset, std::size_t position,
                    const std::function<void(std::uint64_t, const Value&)>& take) {
  Scratch scratch;
  std::vector<Value> values(dataset.schema().fields.size());
  for (std::uint64_t index = 0; index < dataset.size(); ++index) {
    try {
      read_checked(dataset, {index, {&position, 1}, values, scratch});
    } catch (const std::exception&) {
      std::rethrow_exception(with_sample_context(dataset, index));
    }
    take(index, values[position]);
    scratch.reset();
  }
}

}  // namespace dlfeed
