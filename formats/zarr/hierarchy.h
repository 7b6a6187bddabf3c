#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "formats/format.h"

namespace dlfeed::formats::zarr {

using Json = nlohmann::json;

/// The metadata of a store's groups and arrays: from its consolidated metadata if it has any, and else from their own
/// files. Paths count from the root, whose own is empty. Corruption is a SampleError.
class Hierarchy {
 public:
  /// `source.path` is the root. The source must outlive it.
  explicit Hierarchy(const Source& source);

  /// A file that the store has for as long as it exists.
  const std::string& root_file() const { return root_file_; }

  /// Null unless the path is that of an array.
  const Json* array_at(const std::string& path);
  /// The paths of all arrays in a group and the groups in it.
  std::vector<std::string> arrays_in(const std::string& group);

 private:
  /// Null if there is no such file.
  Json read_json(const std::filesystem::path& path) const;
  void read_consolidated();
  /// Null for a path that is neither a group nor an array.
  const Json& node_at(const std::string& path);
  void walk(const std::string& group, std::uint64_t depth);

  const Source& source_;
  std::string root_file_;
  bool is_version_3_ = false;
  bool is_consolidated_ = false;
  std::map<std::string, Json> nodes_;
};

}  // namespace dlfeed::formats::zarr
