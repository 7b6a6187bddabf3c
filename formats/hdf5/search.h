#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dlfeed/limits.h"
#include "formats/hdf5/library.h"

namespace dlfeed::formats::hdf5 {

struct Match {
  std::string path;
  /// The names that wildcards have matched, which pair the matches of two patterns.
  std::string capture;
  /// The length of `path` up to the last of those names.
  std::size_t captured_length;
  /// What the pattern has after the array's name.
  std::string part;
  /// The open array, which is invalid where a link leads nowhere.
  hid_t dataset;
};

/// Calls `visit` for each array that fits `pattern`, in the order of h5py, until that returns false. A `*` is any part
/// of one name, and `**` any number of groups, or at the end any array under them. It follows links, but not in
/// circles.
void search(hid_t file, std::string_view pattern, const Limits& limits, const std::function<bool(const Match&)>& visit);

}  // namespace dlfeed::formats::hdf5
