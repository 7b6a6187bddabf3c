#include "formats/hdf5/virtual_sources.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/environment.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/hdf5/description.h"

namespace dlfeed::formats::hdf5 {
namespace {

namespace fs = std::filesystem;

/// In the name of a source, "%b" stands for the number of a block, and "%%" for a per cent sign.
std::string name_of_block(std::string_view pattern, std::uint64_t block) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escape = pattern[i] == '%' && i + 1 < pattern.size();
    name += is_escape && pattern[++i] == 'b' ? std::to_string(block) : std::string(1, pattern[i]);
  }
  return name;
}

/// The first that exists of the places where the library looks, for an array in `folder`.
std::optional<fs::path> find_file(const FileSystem& file_system, const fs::path& name, const fs::path& folder) {
  constexpr std::string_view kOrigin = "${ORIGIN}";
  std::vector<fs::path> places;
  if (name.is_absolute()) places.push_back(name);
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  for (const std::string_view prefix : split(environment_variable("HDF5_VDS_PREFIX").value_or(""), ":")) {
    places.push_back((prefix.starts_with(kOrigin) ? fs::path(folder).concat(prefix.substr(kOrigin.size())) : prefix) /
                     relative);
  }
  places.insert(places.end(), {folder / relative, relative});
  const auto found =
      std::ranges::find_if(places, [&](const fs::path& place) { return file_system.stat(place).exists(); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

bool has_array(hid_t file, const fs::path& path) {
  fs::path so_far;
  return std::ranges::all_of(path.relative_path(), [&](const fs::path& name) {
    return name == "." || checked(H5Lexists(file, (so_far /= name).c_str(), H5P_DEFAULT)) > 0;
  });
}

/// One entry of a virtual array's list of sources.
struct Mapping {
  Mapping(hid_t of_creation, std::size_t at) : creation(of_creation), number(at) {
    std::array<char, 4096> text{};
    checked(H5Pget_virtual_filename(creation, number, text.data(), text.size() - 1));
    file_pattern = text.data();
    checked(H5Pget_virtual_dsetname(creation, number, text.data(), text.size() - 1));
    array_pattern = text.data();
  }

  /// It stands for as many sources as there are.
  bool is_series() const {
    return name_of_block(file_pattern + array_pattern, 0) != name_of_block(file_pattern + array_pattern, 1);
  }

  hid_t creation;
  std::size_t number;
  std::string file_pattern;
  std::string array_pattern;
};

/// A source that has shrunk since the array was made no longer has all that is mapped.
void check_covers(const Mapping& mapping, const Lengths& shape) {
  const Id mapped(H5Pget_virtual_vspace(mapping.creation, mapping.number));
  const hssize_t elements = H5Sget_select_npoints(mapped);
  // A selection with no end takes what there is.
  if (elements <= 0) return;
  bool is_covered = static_cast<std::uint64_t>(elements) <= product(shape);
  const Id selection(H5Pget_virtual_srcspace(mapping.creation, mapping.number));
  if (H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
      H5Sget_simple_extent_ndims(selection) == std::ssize(shape)) {
    Lengths first(shape.size());
    Lengths last(shape.size());
    checked(H5Sget_select_bounds(selection, first.data(), last.data()));
    is_covered = is_covered && std::ranges::equal(last, shape, std::less<>());
  }
  if (!is_covered) fail<SampleError>("It is smaller than the part that the virtual array takes from it.");
}

class SourceCheck {
 public:
  SourceCheck(Container& container, const Limits& limits) : container_(container), limits_(limits) {}

  void check_sources(hid_t dataset, std::uint64_t depth) {
    if (depth > limits_.depth)
      fail<SampleError>("Its sources are virtual {} levels deep, {}", depth, over_limit("depth", limits_.depth));
    const Id creation(H5Dget_create_plist(dataset));
    std::size_t count = 0;
    checked(H5Pget_virtual_count(creation, &count));
    for (std::size_t number = 0; number < count; ++number) {
      const Mapping mapping(creation, number);
      for (std::uint64_t block = 0; check_source(dataset, mapping, block, depth) && mapping.is_series();) ++block;
    }
  }

 private:
  /// False where a series has ended.
  bool check_source(hid_t dataset, const Mapping& mapping, std::uint64_t block, std::uint64_t depth) {
    const std::string file_name = name_of_block(mapping.file_pattern, block);
    const std::string array_name = name_of_block(mapping.array_pattern, block);
    const std::string subject = fmt::format("It is virtual, and its source {}:{}", file_name, array_name);
    const fs::path own_path = file_of(dataset)->path();
    const std::optional<fs::path> path =
        file_name == "." ? own_path : find_file(container_.file_system(), file_name, own_path.parent_path());
    try {
      if (path && check_array(*path, array_name, mapping, depth)) return true;
    } catch (const SampleError& error) {
      fail<SampleError>("{} cannot be read. {}", subject, error.what());
    } catch (const IoError& error) {
      fail_io(error.code(), "{} cannot be read. {}", subject, error.what());
    }
    if (block == 0)
      fail<SampleError>("{} is missing: there is no such {}.", subject, path ? "array in that file" : "file");
    return false;
  }

  /// False if the file has no such array.
  bool check_array(const fs::path& path, const std::string& name, const Mapping& mapping, std::uint64_t depth) {
    const Id file = container_.open(path);
    if (!has_array(file, name)) return false;
    const Id source(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    const Id creation(H5Dget_create_plist(source));
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
      const std::uint64_t id = file_of(source)->info().id;
      const auto identity = std::pair(id != 0 ? std::to_string(id) : path.lexically_normal().native(), name);
      if (!entered_.insert(identity).second) fail<SampleError>("It is its own source.");
      if (checked_.insert(identity).second) check_sources(source, depth + 1);
      entered_.erase(identity);
    }
    if (!mapping.is_series()) check_covers(mapping, shape_of(source));
    return true;
  }

  Container& container_;
  const Limits& limits_;
  /// The sources that are virtual themselves: those on the way to the current one, and all so far.
  std::set<std::pair<std::string, std::string>> entered_;
  std::set<std::pair<std::string, std::string>> checked_;
};

}  // namespace

void check_virtual_sources(Container& container, hid_t dataset, const Limits& limits) {
  SourceCheck(container, limits).check_sources(dataset, 0);
}

}  // namespace dlfeed::formats::hdf5
