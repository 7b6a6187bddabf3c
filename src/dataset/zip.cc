#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/fail.h"
#include "dataset/view.h"

namespace dlfeed {
namespace {

class Zip final : public ViewOfSeveral {
 public:
  explicit Zip(const std::vector<DatasetPtr>& parts) : ViewOfSeveral(parts[0]->limits()) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      add_part(parts[i]);
      const Schema& schema = parts_[i]->schema();
      if (parts_[i]->size() != size()) {
        fail<ArgumentError>(
            "datasets[0] has {} samples, and datasets[{}] has {}, so they cannot be joined side by side.", size(), i,
            parts_[i]->size());
      }
      for (const Field& field : schema.fields) {
        if (schema_.find(field.name)) {
          fail<ArgumentError>(
              R"(datasets[{0}] has a field '{1}', and so has one before it. Open it with fields={{"other": "{1}"}}, which renames that and leaves out the rest.)",
              i, field.name);
        }
        schema_.fields.push_back(field);
      }
      // The names of the classes belong with the labels.
      if (schema_.classes.empty() || schema.find("label")) schema_.classes = schema.classes;
    }
  }

  std::uint64_t size() const override { return parts_[0]->size(); }

  void read(ReadContext& context) const override {
    for_each_part(context, [](const Dataset& part, ReadContext& inner) { part.read(inner); });
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    for_each_part(context, [&](const Dataset& part, ReadContext& inner) { part.locate(inner, requests); });
  }

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const override {
    auto part = parts_.begin();
    for (; field >= (*part)->schema().fields.size(); ++part) field -= (*part)->schema().fields.size();
    return (*part)->origin_of_field(field, index, samples);
  }

  std::vector<std::uint64_t> sequence_ends() const override {
    std::set<std::uint64_t> ends;
    for (const DatasetPtr& part : parts_) std::ranges::copy(part->sequence_ends(), std::inserter(ends, ends.end()));
    return {ends.begin(), ends.end()};
  }

  /// The fault may lie in any part.
  std::string describe(std::uint64_t index) const override {
    std::string all = View::describe(index);
    for (std::size_t i = 1; i < parts_.size(); ++i) all += " with " + parts_[i]->describe(index);
    return all;
  }

 private:
  /// Calls `visit` for each part that has a wanted field, with a context for the part's own fields.
  template <typename Visit>
  void for_each_part(ReadContext& context, const Visit& visit) const {
    const std::span<std::size_t> own = context.scratch.allocate<std::size_t>(context.wanted.size());
    std::size_t first = 0;
    for (const DatasetPtr& part : parts_) {
      const std::size_t fields = part->schema().fields.size();
      std::size_t count = 0;
      for (const std::size_t field : context.wanted) {
        if (field - first < fields) own[count++] = field - first;
      }
      ReadContext inner = context;
      inner.wanted = own.first(count);
      inner.values = context.values.subspan(first, fields);
      if (!context.rooms.empty()) inner.rooms = context.rooms.subspan(first, fields);
      if (count != 0) visit(*part, inner);
      context.bytes_read = inner.bytes_read;
      first += fields;
    }
  }

  Origin origin_of(std::uint64_t index) const override { return {*parts_[0], index}; }
};

using Keys = std::vector<std::string>;

std::string_view without_extension(std::string_view key) {
  const std::size_t dot = key.rfind('.');
  return dot != std::string_view::npos && dot > key.rfind('/') + 1 ? key.substr(0, dot) : key;
}

std::string_view file_name(std::string_view key) { return without_extension(key).substr(key.rfind('/') + 1); }

using Name = std::string_view (*)(std::string_view key);
using Indices = std::unordered_map<std::string_view, std::uint64_t>;

/// It is smaller than `keys` if two share a name.
Indices index_by(Name name_of_key, const Keys& keys) {
  Indices indices;
  for (std::uint64_t index = 0; index < keys.size(); ++index) indices.emplace(name_of_key(keys[index]), index);
  return indices;
}

/// Puts the samples of each part in the order of the first's.
void pair_by_key(std::vector<DatasetPtr>& parts) {
  std::vector<Keys> keys(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (std::uint64_t index = 0; index < parts[i]->size(); ++index) keys[i].push_back(parts[i]->key(index));
  }
  // Where a name is used in several folders, the folders count too.
  const bool names_are_enough =
      std::ranges::all_of(keys, [](const Keys& each) { return index_by(file_name, each).size() == each.size(); });
  const Name name = names_are_enough ? file_name : without_extension;

  std::vector<Indices> indices;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    indices.push_back(index_by(name, keys[i]));
    for (std::uint64_t index = 0; index < keys[i].size(); ++index) {
      if (const std::uint64_t earlier = indices[i].at(name(keys[i][index])); earlier != index) {
        fail<ArgumentError>("datasets[{}] has both '{}' and '{}', so the name '{}' does not say which to pair.", i,
                            keys[i][earlier], keys[i][index], name(keys[i][index]));
      }
    }
  }
  const auto partners = [&](std::size_t of, std::size_t in) {
    std::vector<std::uint64_t> found;
    for (const std::string& key : keys[of]) {
      const auto partner = indices[in].find(name(key));
      if (partner == indices[in].end()) {
        fail<ArgumentError>(
            "'{}' of datasets[{}] has no partner named '{}' in datasets[{}]. Add one, or leave it out with `subset`.",
            key, of, name(key), in);
      }
      found.push_back(partner->second);
    }
    return found;
  };
  for (std::size_t i = 1; i < parts.size(); ++i) {
    parts[i] = subset(parts[i], partners(0, i));
    partners(i, 0);
  }
}

}  // namespace

DatasetPtr zip(std::vector<DatasetPtr> datasets, ZipBy by) {
  if (datasets.empty() || std::ranges::count(datasets, nullptr) != 0)
    fail<ArgumentError>("zip needs at least one dataset, and no null.");
  if (by == ZipBy::kKey) pair_by_key(datasets);
  return std::make_shared<Zip>(datasets);
}

}  // namespace dlfeed
