#include "dataset/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/fail.h"
#include "core/fields.h"
#include "dataset/classes.h"
#include "dataset/reading.h"
#include "samplers/permutation.h"

namespace dlfeed {
namespace {

using SampleIndices = std::vector<std::uint64_t>;

/// The field that holds one class for each sample, as a number or a name.
std::optional<std::size_t> field_of_classes(const Schema& schema) {
  const std::vector<std::string> named = possible_class_fields(schema);
  const std::optional<std::size_t> field = schema.find(named.size() == 1 ? named[0] : "label");
  return field && (is_whole_number(schema.fields[*field]) || schema.fields[*field].kind == Kind::kText) ? field
                                                                                                        : std::nullopt;
}

/// Samples whose label cannot be read are a class of their own, and are reported when they are converted.
std::vector<SampleIndices> indices_by_class(const Dataset& dataset) {
  const std::optional<std::size_t> field = field_of_classes(dataset.schema());
  std::map<std::string, SampleIndices, std::less<>> by_label;
  std::vector<Value> values(dataset.schema().fields.size());
  Scratch scratch;
  for (std::uint64_t index = 0; index < dataset.size(); ++index, scratch.reset()) {
    std::string label;
    try {
      if (field) read_checked(dataset, {index, {&*field, 1}, values, scratch});
      if (field) label = values[*field].as_text();
    } catch (const SampleError&) {
      label.clear();
    }
    by_label[label].push_back(index);
  }
  std::vector<SampleIndices> classes;
  classes.reserve(by_label.size());
  for (auto& [label, indices] : by_label) classes.push_back(std::move(indices));
  return classes;
}

/// Each split gets the whole part of its share of `samples`. Those that are `owed` the most from earlier classes get
/// the rest.
std::vector<std::uint64_t> apportion(std::uint64_t samples, const std::vector<Split>& splits,
                                     std::vector<double>& owed) {
  std::vector<std::uint64_t> counts;
  std::vector<std::size_t> order(splits.size());
  std::iota(order.begin(), order.end(), 0);
  const double total = std::accumulate(splits.begin(), splits.end(), 0.0,
                                       [](double sum, const Split& split) { return sum + split.share; });
  std::uint64_t rest = samples;
  for (const std::size_t i : order) {
    const double exact = splits[i].share / total * static_cast<double>(samples);
    // 0.7 of 10 is 7, whatever the rounding of 0.7.
    counts.push_back(std::min(static_cast<std::uint64_t>(exact + 1e-9), rest));
    owed[i] += exact - static_cast<double>(counts[i]);
    rest -= counts[i];
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return owed[i]; });
  for (const std::size_t i : std::span(order).first(std::min(rest, order.size()))) {
    ++counts[i];
    --owed[i];
  }
  return counts;
}

}  // namespace

void check_splits(const std::vector<Split>& splits) {
  std::set<std::string> names;
  double total = 0;
  for (const auto& [name, share] : splits) {
    if (name.empty() || name.find('/') != std::string::npos || !names.insert(name).second)
      fail<ArgumentError>("Each split needs a name of its own, with no slash, and '{}' is none.", name);
    if (!(share > 0)) fail<ArgumentError>("The share of '{}' must be above 0, not {}.", name, share);
    total += share;
  }
  if (std::abs(total - 1) > 1e-6) fail<ArgumentError>("The shares of the splits must add up to 1, not {:.6g}.", total);
}

std::vector<SampleIndices> split_indices(const Dataset& dataset, const std::vector<Split>& splits, std::uint64_t seed) {
  const std::vector<SampleIndices> classes = indices_by_class(dataset);
  std::vector<SampleIndices> result(splits.size());
  if (classes.empty()) return result;
  std::vector<double> owed(splits.size());
  // The classes come in a random order too, which matters where they are smaller than the splits are many.
  const samplers::Permutation class_order(classes.size(), Rng{seed});
  for (std::uint64_t turn = 0; turn < classes.size(); ++turn) {
    const SampleIndices& members = classes[class_order.index(turn)];
    const samplers::Permutation order(members.size(), Rng{seed, members[0]});
    std::uint64_t place = 0;
    for (std::size_t split = 0; const std::uint64_t count : apportion(members.size(), splits, owed)) {
      for (const std::uint64_t end = place + count; place < end; ++place)
        result[split].push_back(members[order.index(place)]);
      ++split;
    }
  }
  for (SampleIndices& indices : result) std::ranges::sort(indices);
  return result;
}

std::filesystem::path split_destination(const std::filesystem::path& destination, const Split& split) {
  constexpr std::string_view kPlaceholder = "{split}";
  std::filesystem::path path = (destination / "").parent_path();
  if (const std::size_t place = path.native().find(kPlaceholder); place != std::string::npos)
    return path.string().replace(place, kPlaceholder.size(), split.name);
  return path.replace_filename(fmt::format("{}-{}{}", path.stem().string(), split.name, path.extension().string()));
}

}  // namespace dlfeed
