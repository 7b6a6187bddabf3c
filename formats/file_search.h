#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats {

/// Where the files that a column lists are.
struct Location {
  /// The file's path from `folder`. A cell that has the suffix already does not get it again.
  std::string name_of(std::string_view cell) const;

  std::filesystem::path folder;
  std::string suffix{};
};

/// Looks for a manifest's files: where `root` and `suffix` say, or in its own folder, or else in the folders beside it.
class FileSearch {
 public:
  /// `source` must outlive it.
  explicit FileSearch(const Source& source);

  /// What the options say, or the manifest's folder with no suffix.
  const Location& expected() const { return expected_; }
  /// Whether the cell names a file in that location. Each call may be a round trip to the storage.
  bool holds(const Location& location, std::string_view cell) const;
  /// Whether the cell names a file in any other location that the options leave open.
  bool finds_elsewhere(std::string_view cell);

  /// The expected location if it has any of the column's first files, or if no other has. Throws SampleError where two
  /// others have them.
  Location location_of(const StringList& column);

 private:
  const std::vector<Location>& alternatives();

  const Source& source_;
  Location expected_;
  std::optional<std::vector<Location>> alternatives_;
  /// By folder, for a remote store.
  mutable std::map<std::string, std::size_t> times_asked_;
};

}  // namespace dlfeed::formats
