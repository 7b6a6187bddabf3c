#include "formats/candidates.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats {
namespace {

using Paths = std::vector<std::string>;

constexpr std::size_t kMostListed = 20;

/// The arrays of each length, with the commonest first, and the longer of two that are as common.
std::vector<Paths> by_length(std::span<const Candidate> candidates) {
  std::map<std::uint64_t, Paths, std::greater<>> of_length;
  for (const Candidate& each : candidates) of_length[*each.length].push_back(each.path);
  std::vector<Paths> sets;
  sets.reserve(of_length.size());
  for (auto& [length, paths] : of_length) sets.push_back(std::move(paths));
  std::ranges::stable_sort(sets, std::greater<>(), &Paths::size);
  return sets;
}

/// `path` with a `*` for each name that has a digit.
std::string pattern_of(std::string_view path) {
  const std::string_view name = last_name(path);
  const std::string last(name.find_first_of("0123456789") == std::string_view::npos ? name : "*");
  return group_of(path).empty() ? last : pattern_of(group_of(path)) + "/" + last;
}

/// Numbered groups are likely to be episodes, and numbered arrays samples.
std::map<std::string, std::string> likely_fields(std::span<const Candidate> candidates) {
  std::map<std::string, std::size_t> matches;
  for (const Candidate& each : candidates) ++matches[pattern_of(each.path)];
  std::map<std::string, std::string> fields;
  for (const auto& [pattern, count] : matches) {
    if (count == 1) continue;
    const std::string_view name = last_name(pattern.ends_with('*') ? group_of(pattern) : pattern);
    fields.emplace(name.empty() || name == "*" ? "x" : name, pattern.ends_with('*') ? pattern + "*" : pattern);
  }
  if (!fields.empty()) return fields;
  const std::vector<Paths> sets = by_length(candidates);
  for (const std::string& path : sets[0]) {
    if (group_of(path) == group_of(sets[0][0])) fields.emplace(last_name(path), path);
  }
  return fields;
}

[[noreturn]] void fail_to_choose(std::string_view why, std::span<const Candidate> all,
                                 std::span<const Candidate> usable) {
  std::string entries;
  std::string options;
  std::size_t count = 0;
  for (const auto& [name, stored] : likely_fields(usable)) {
    if (++count > kMostListed) break;
    entries += fmt::format(R"({}"{}": "{}")", entries.empty() ? "" : ", ", name, stored);
    options += fmt::format(" --field '{}={}'", name, stored);
  }
  fail<SampleError>("{}, so it is not clear which make a sample. It holds:{}\nChoose some, as in fields={{{}}} or{}.",
                    why, list_candidates(all), entries, options);
}

double elements_in(const Candidate& array) {
  return static_cast<double>(*array.length) * static_cast<double>(array.row_shape.elements());
}

/// Such as the names of the classes, or a mean: it is much shorter than the fields, smaller than the largest of them,
/// and not more samples like theirs.
bool is_side_table(const Candidate& array, const std::vector<Candidate>& fields) {
  const auto is_larger = [&](const Candidate& field) { return elements_in(field) > elements_in(array); };
  const auto has_such_rows = [&](const Candidate& field) {
    return !array.row_shape.empty() && field.row_shape == array.row_shape;
  };
  return *array.length <= *fields[0].length / 2 && std::ranges::any_of(fields, is_larger) &&
         std::ranges::none_of(fields, has_such_rows);
}

bool is_reserved(std::string_view path) {
  return last_name(path).starts_with('_') || path.find('@') != std::string_view::npos;
}

}  // namespace

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view group_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string list_candidates(std::span<const Candidate> candidates) {
  std::string lines;
  for (const Candidate& each : candidates.first(std::min(candidates.size(), kMostListed))) {
    lines += fmt::format("\n  '{}': {}", each.path, each.obstacle.empty() ? each.type : each.obstacle);
  }
  return candidates.empty() ? " no arrays." : candidates.size() > kMostListed ? lines + "\n  and more" : lines;
}

std::vector<std::string> choose_candidates(std::span<const Candidate> candidates, const Source& source,
                                           Warnings& warnings) {
  std::vector<Candidate> usable;
  std::vector<Candidate> left_out;
  std::set<std::string_view> groups;
  for (const Candidate& each : candidates) {
    if (!each.obstacle.empty()) {
      left_out.push_back(each);
    } else if (each.length && is_reserved(each.path)) {
      left_out.push_back({.path = each.path, .obstacle = "Its name is reserved. Give it another in `fields`."});
    } else if (each.length) {
      usable.push_back(each);
      groups.insert(group_of(each.path));
    }
  }
  if (usable.empty())
    fail<SampleError>("It has no array with samples along a first axis that can be read. It holds:{}",
                      list_candidates(candidates));
  if (groups.size() > 1) fail_to_choose("Its arrays lie in several groups", candidates, usable);
  const std::vector<Paths> sets = by_length(usable);
  if (sets.size() > 1 && sets[0].size() == sets[1].size())
    fail_to_choose("Its arrays differ in length", candidates, usable);
  if (sets[0].size() > source.limits.fields) {
    fail<SampleError>(R"(It has {} arrays, {} If each is one sample, use fields={{"x": "{}**"}}.)", sets[0].size(),
                      over_limit("fields", source.limits.fields),
                      groups.begin()->empty() ? "" : std::string(*groups.begin()) + "/");
  }
  const std::uint64_t length = *std::ranges::find(usable, sets[0][0], &Candidate::path)->length;
  std::vector<Candidate> fields;
  std::ranges::copy_if(usable, std::back_inserter(fields),
                       [&](const Candidate& each) { return each.length == length; });
  for (const Candidate& each : usable) {
    if (each.length == length || is_side_table(each, fields)) continue;
    left_out.push_back(
        {.path = each.path,
         .obstacle = fmt::format("It is {}, and the fields have {} samples. `fields` can ask for it instead.",
                                 each.type, length)});
  }
  if (!left_out.empty())
    warnings.add("{} holds {} possible field(s) that are left out:{}", source.name, left_out.size(),
                 list_candidates(left_out));
  return sets[0];
}

std::string path_of_short_name(const std::string& name, std::span<const Candidate> all, const Source& source) {
  const auto found = std::ranges::find(all, name, [](const Candidate& each) { return last_name(each.path); });
  if (found != all.end() && std::ranges::all_of(all, [&](const Candidate& each) {
        return !each.length || group_of(each.path) == group_of(found->path);
      })) {
    return found->path;
  }
  const bool is_group =
      std::ranges::any_of(all, [&](const Candidate& each) { return each.path.starts_with(name + "/"); });
  fail<ArgumentError>("{}: there is no array '{}'{}. It holds:{}", source.name, name,
                      is_group ? fmt::format(", only a group; '{}/**' makes each array in it a sample", name) : "",
                      list_candidates(all));
}

void fail_in_field(std::string_view field, const SampleError& cause) {
  fail<SampleError>("The field '{}' cannot be read. {}", field, cause.what());
}

void fail_on_unequal_lengths(const std::string& field, std::uint64_t length, const std::string& other,
                             std::uint64_t other_length) {
  fail<SampleError>(
      "The field '{}' has {} samples, and '{}' has {}. The fields of a dataset must have the same length.", field,
      length, other, other_length);
}

}  // namespace dlfeed::formats
