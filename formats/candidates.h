#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dlfeed/error.h"
#include "formats/format.h"

/// Which of a file's arrays are its fields, where the user does not say.
namespace dlfeed::formats {

struct Candidate {
  /// The array's path, with a `/` after each group.
  std::string path;
  /// The length of its first axis; empty for a scalar.
  std::optional<std::uint64_t> length{};
  /// For people: "float32 (100, 3)".
  std::string type{};
  /// Why it cannot be read, or empty.
  std::string obstacle{};
  /// The shape of one of its rows.
  Shape row_shape{};
};

/// "'x': float32 (100, 3)" for each, on lines of their own, and no more than a screenful.
std::string list_candidates(std::span<const Candidate> candidates);

/// The paths of the arrays that share the commonest length, if all lie in one group. Otherwise, or on a tie, it throws
/// a SampleError that lists them and shows a `fields` to paste. The others are left out with a warning, but for small
/// tables beside the samples, such as the names of the classes.
std::vector<std::string> choose_candidates(std::span<const Candidate> candidates, const Source& source,
                                           Warnings& warnings);

/// Where all arrays lie in one group, their names are enough, as they are without `fields`. Throws an ArgumentError
/// that lists the arrays.
std::string path_of_short_name(const std::string& name, std::span<const Candidate> all, const Source& source);

/// The parts of a path after and before its last `/`.
std::string_view last_name(std::string_view path);
std::string_view group_of(std::string_view path);

/// Throws a SampleError that names the field before the cause.
[[noreturn]] void fail_in_field(std::string_view field, const SampleError& cause);

[[noreturn]] void fail_on_unequal_lengths(const std::string& field, std::uint64_t length, const std::string& other,
                                          std::uint64_t other_length);

}  // namespace dlfeed::formats
