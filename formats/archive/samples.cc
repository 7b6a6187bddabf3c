#include "formats/archive/samples.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/archive/class_folders.h"
#include "formats/candidates.h"
#include "formats/file_values.h"
#include "formats/folder/listing.h"
#include "io/compression.h"

namespace dlfeed::formats::archive {
namespace {

constexpr std::string_view kGzipEnding = ".gz";
constexpr std::array<std::string_view, 4> kLabelEndings = {"cls", "cls2", "class", "label"};
constexpr std::array<std::string_view, 6> kTextEndings = {"txt", "text", "transcript", "json", "caption", "xml"};

bool is_clutter(std::string_view path) {
  const std::string name = ascii_lower(last_name(path));
  if (name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini") return true;
  const std::string stem = name.substr(0, name.find('.'));
  const bool is_about_the_rest =
      stem == "readme" || stem == "license" || (stem.starts_with("__") && stem.ends_with("__"));
  if (is_about_the_rest && !is_image_name(name)) return true;
  for (std::string_view folder = group_of(path); !folder.empty(); folder = group_of(folder)) {
    if (folder::is_clutter_folder(last_name(folder))) return true;
  }
  return name.find('.') == std::string::npos;
}

std::string_view key_of(std::string_view path) {
  return path.substr(0, path.find('.', path.size() - last_name(path).size()));
}

/// "jpg", or "left.png".
std::string ending_of(std::string_view path) {
  if (path.ends_with(kGzipEnding) && path.size() - key_of(path).size() > kGzipEnding.size())
    path.remove_suffix(kGzipEnding.size());
  return ascii_lower(path.substr(key_of(path).size() + 1));
}

/// Whether most files are images, and share their name with no file of another ending that a fifth of them have.
bool holds_class_folders(const Archive& archive, const std::vector<std::size_t>& files) {
  std::map<std::string, std::size_t> uses;
  std::size_t images = 0;
  std::vector<std::uint64_t> keys;
  for (const std::size_t file : files) {
    const std::string_view name = archive.name(file);
    ++uses[ending_of(name)];
    images += is_image_name(name) ? 1U : 0U;
    keys.push_back(checksum(bytes_of(key_of(name))));
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  // Images named "cat.1.jpg", "cat.2.jpg" share a key too, but their endings do not repeat as those of fields do.
  const bool endings_repeat = uses.size() * 2 <= keys.size() ||
                              std::ranges::all_of(uses, [&](const auto& use) { return use.second == keys.size(); });
  const bool has_numbered_endings =
      std::ranges::any_of(uses, [](const auto& use) { return use.first.find_first_of("0123456789") == 0; });
  const bool are_grouped = uses.size() > 1 && (files.size() - keys.size()) * 3 >= files.size() &&
                           (images < files.size() || (endings_repeat && !has_numbered_endings));
  return images * 2 > files.size() && !are_grouped;
}

/// Gathers the files of a WebDataset into columns.
class WebDataset {
 public:
  WebDataset(const Archive& archive, const std::vector<std::size_t>& files, const Source& source)
      : archive_(archive), source_(source) {
    // The files of a sample should be neighbours, but `tar` packs a folder in any order.
    std::unordered_map<std::string_view, std::size_t> index_of_key;
    for (const std::size_t member : files) {
      const std::string_view key = key_of(archive.name(member));
      const auto [known, is_new] = index_of_key.emplace(key, samples_.keys.size());
      if (is_new) samples_.keys.push_back(key);
      files_of_ending_[ending_of(archive.name(member))].emplace_back(known->second, member);
      if (files_of_ending_.size() > source.limits.fields)
        fail<SampleError>("Its files have {} endings, {}", files_of_ending_.size(),
                          over_limit("fields", source.limits.fields));
    }
    const std::uint64_t cells = samples_.keys.size() * files_of_ending_.size();
    check_opening_bytes("Noting the files that its samples lack",
                        (cells - std::min(cells, files.size())) * sizeof(std::size_t), source.limits);
  }

  Samples arrange() && {
    std::map<std::string, std::vector<std::string>> endings_of_name;
    for (const auto& [ending, files] : files_of_ending_) {
      endings_of_name[name_for(ending)].push_back(ending);
      if (name_for(ending) != ending && std::ranges::count(source_.fields, ending, &FieldChoice::stored) != 0)
        add(ending, {ending});
    }
    for (const auto& [name, endings] : endings_of_name) {
      if (add(name, endings)) continue;
      // One sample has both, such as a photo and its mask.
      for (const std::string& ending : endings) add(ending, {ending});
    }
    return std::move(samples_);
  }

 private:
  static std::string_view last_ending(std::string_view ending) { return ending.substr(ending.rfind('.') + 1); }

  static std::string name_for(const std::string& ending) {
    if (std::ranges::count(kLabelEndings, ending) != 0) return "label";
    if (!is_image_name(std::string(".").append(ending))) return ending;
    return last_ending(ending) == ending ? "image" : ending.substr(0, ending.rfind('.'));
  }

  /// False if a sample has files of two of these endings.
  bool add(const std::string& name, const std::vector<std::string>& endings) {
    if (std::ranges::any_of(samples_.columns, [&](const Column& column) { return column.field.name == name; }))
      return true;
    Column column = {Field{name, Kind::kBytes}, Column::Encoding::kFile, std::vector(samples_.keys.size(), kNoMember)};
    for (const std::string& ending : endings) {
      for (const auto& [index, member] : files_of_ending_[ending]) {
        if (std::exchange(column.members[index], member) == kNoMember) continue;
        if (endings.size() > 1) return false;
        fail<SampleError>("It holds '{}' twice.", archive_.name(member));
      }
    }
    const std::string_view ending = last_ending(endings[0]);
    if (is_image_name(std::string(".").append(endings[0]))) column.field.kind = Kind::kImage;
    if (std::ranges::count(kTextEndings, ending) != 0) column.field.kind = Kind::kText;
    if (std::ranges::count(kLabelEndings, ending) != 0)
      column = {{.name = name, .dtype = DType::kInt64}, Column::Encoding::kDecimal, std::move(column.members)};
    if (ending == "npy") column.field = field_of_npy(name, files_of_ending_[endings[0]]);
    samples_.columns.push_back(std::move(column));
    return true;
  }

  Field field_of_npy(const std::string& name, const std::vector<std::pair<std::size_t, std::size_t>>& files) const {
    const std::size_t first = files[0].second;
    const bool sizes_differ = std::ranges::any_of(
        files, [&](const auto& file) { return archive_.member(file.second).size != archive_.member(first).size; });
    Scratch scratch;
    try {
      return field_of_arrays(name, read_file(archive_, first, source_.limits, scratch), sizes_differ);
    } catch (const SampleError& error) {
      fail<SampleError>("'{}' in it cannot be read. {}", archive_.name(first), error.what());
    }
  }

  const Archive& archive_;
  const Source& source_;
  Samples samples_;
  /// Each file's sample and member.
  std::map<std::string, std::vector<std::pair<std::size_t, std::size_t>>> files_of_ending_;
};

}  // namespace

Samples find_samples(const Archive& archive, const Source& source, Warnings& warnings) {
  std::vector<std::size_t> files;
  for (std::size_t member = 0; member < archive.size(); ++member) {
    const std::string_view name = archive.name(member);
    if (is_clutter(name)) continue;
    if (const auto depth = static_cast<std::uint64_t>(std::ranges::count(name, '/')); depth > source.limits.depth)
      fail<SampleError>("'{}' in it lies {} folders deep, {}", name.substr(0, 200), depth,
                        over_limit("depth", source.limits.depth));
    files.push_back(member);
  }
  if (files.empty()) fail<SampleError>("It holds no files that could be samples.");
  return holds_class_folders(archive, files) ? class_folders(archive, std::move(files), source, warnings)
                                             : WebDataset(archive, files, source).arrange();
}

Bytes read_file(const Archive& archive, std::size_t member, const Limits& limits, Scratch& scratch) {
  const Bytes file = archive.read(member, scratch);
  if (!archive.name(member).ends_with(kGzipEnding)) return file;
  // A gzip file ends with the size of its content.
  const std::uint32_t size = file.size() < sizeof(size) ? 0 : load<std::uint32_t>(file, file.size() - sizeof(size));
  return io::unpack_exactly(io::unpack_gzip, file, size, limits, scratch);
}

}  // namespace dlfeed::formats::archive
