#include "formats/folder/tables.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/folder/split_names.h"

namespace dlfeed::formats::folder {
namespace {

using Names = std::vector<std::string>;

/// Where a folder has several formats, the first is taken.
constexpr std::array<std::string_view, 7> kTableExtensions = {".parquet", ".pq",    ".arrow", ".feather",
                                                              ".ipc",     ".jsonl", ".ndjson"};
constexpr std::array<std::string_view, 3> kMetadataFiles = {"metadata.jsonl", "metadata.csv", "metadata.parquet"};
/// `save_to_disk` writes the first for a dataset, and the second for a dict of splits.
constexpr std::string_view kListOfShards = "state.json";
constexpr std::string_view kListOfSplits = "dataset_dict.json";
constexpr std::string_view kDatasetCard = "README.md";

std::size_t format_rank(std::string_view name) {
  return std::ranges::find_if(kTableExtensions, [&](std::string_view each) { return name.ends_with(each); }) -
         kTableExtensions.begin();
}

bool has(const Folder& folder, std::string_view name) { return std::ranges::count(folder.table_files, name) != 0; }

std::string top_folder(std::string_view path) { return std::string(path.substr(0, path.find('/'))); }

/// The strings in the JSON file's list at `key`, or their members named `member`.
Names list_in(const Source& source, std::string_view file_name, const char* key, const char* member = nullptr) try {
  const FilePtr file = source.file_system->open(source.path / file_name);
  check_opening_bytes(file_name, file->size() * sizeof(nlohmann::json), source.limits);
  const auto json = nlohmann::json::parse(file->read_text({0, file->size()}));
  Names names;
  for (const nlohmann::json& item : json.at(key)) names.push_back(member != nullptr ? item.at(member) : item);
  const auto leaves_folder = [](const std::string& name) {
    return name.empty() || name.starts_with('.') || name.find('/') != std::string::npos;
  };
  if (names.empty() || std::ranges::any_of(names, leaves_folder))
    fail<SampleError>("Its {} lists no files of its own.", file_name);
  return names;
} catch (const nlohmann::json::exception&) {
  fail<SampleError>("Its {} is corrupt.", file_name);
}

/// `splits` may have an empty name, for files that name no split.
std::string choose_split(const Names& splits, const Source& source) {
  if (source.split.empty() && splits.size() == 1) return splits[0];
  if (source.split.empty())
    fail<ArgumentError>("{} has the splits {}. Choose one with `split`.", source.name,
                        quoted_list(splits, std::identity()));
  if (std::ranges::count(splits, source.split) != 0) return source.split;
  const auto means_it = [&](const std::string& split) {
    return usual_split_name(split.empty() ? "train" : split) == usual_split_name(source.split);
  };
  if (std::ranges::count_if(splits, means_it) == 1) return *std::ranges::find_if(splits, means_it);
  fail<ArgumentError>("{} has no split '{}'. It has {}.", source.name, source.split,
                      splits == Names{""} ? "no splits" : quoted_list(splits, std::identity()));
}

/// The tables in the folder's first format. Spark hides its own files behind an underscore, and datasets keeps the
/// results of `map` as `cache-*.arrow`.
Names data_files(std::span<const Folder> folders, const Source& source, Warnings& warnings) {
  std::map<std::size_t, Names> by_format;
  for (const Folder& folder : folders) {
    if (folder.path == "_delta_log")
      fail<SampleError>("It is a Delta table, whose log says which of its files count. Name those files.");
    if (('/' + folder.path).find("/_") != std::string::npos) continue;
    for (const std::string& name : folder.table_files) {
      if (format_rank(name) < kTableExtensions.size() && !name.starts_with('_') && !name.starts_with("cache-"))
        by_format[format_rank(name)].push_back(std::filesystem::path(folder.path) / name);
    }
  }
  for (auto& [rank, files] : by_format) std::ranges::sort(files, natural_less);
  if (by_format.size() > 1) {
    warnings.add("{} holds tables in several formats. Its *{} files are read, and others such as '{}' are left out.",
                 source.name, kTableExtensions.at(by_format.begin()->first), by_format.rbegin()->second[0]);
  }
  return by_format.empty() ? Names() : by_format.begin()->second;
}

Names files_of_split(const Names& files, const Source& source, Warnings& warnings) {
  std::map<std::string, Names> by_split;
  for (const std::string& file : files) by_split[split_of(file)].push_back(file);
  if (by_split.size() > 1 && by_split.contains("")) {
    warnings.add("{} has {} table(s) whose paths name no split, such as '{}'. They are left out.", source.name,
                 by_split[""].size(), by_split[""][0]);
    by_split.erase("");
  }
  Names splits;
  for (const auto& [split, of_split] : by_split) splits.push_back(split);
  return by_split[choose_split(splits, source)];
}

void check_shards(const Names& files, bool is_repository, const Source& source, Warnings& warnings) {
  std::set<std::string> subsets;
  for (const std::string& file : files) {
    if (file.find('/') != std::string::npos && file.find('=') == std::string::npos) subsets.insert(top_folder(file));
  }
  if (is_repository && subsets.size() > 1)
    fail<ArgumentError>("{} has several subsets: {}. Open the folder of one.", source.name,
                        quoted_list(subsets, std::identity()));
  const std::filesystem::path first = files[0];
  if (first.parent_path().native().find('=') != std::string::npos)
    warnings.add("{} is partitioned, as in '{}'. The values in its folders' names are not read.", source.name,
                 first.parent_path().string());
  const std::string name = first.filename();
  if (const std::optional<ShardName> shard = ShardName::of(name);
      shard && files.size() % std::max<std::uint64_t>(shard->count, 1) != 0) {
    warnings.add(Warnings::Topic::kCorruption, "{} has {} shard(s) of this split, and '{}' says that there are {}.",
                 source.name, files.size(), name, shard->count);
  }
}

/// The top folders that hold images. The source's own images are in none.
std::set<std::string> folders_with_images(std::span<const Folder> folders) {
  std::set<std::string> tops;
  for (const Folder& folder : folders.subspan(1)) {
    if (!folder.images.empty()) tops.insert(top_folder(folder.path));
  }
  return tops;
}

/// The name of the folder's metadata, if it has the column `file_name`. Or empty.
std::string metadata_of(const Folder& folder, const Source& source) {
  for (const std::string_view name : kMetadataFiles) {
    if (!has(folder, name)) continue;
    Source metadata = {.path = source.path / folder.path / name, .file_system = source.file_system};
    if (name.ends_with(".parquet") || metadata.open_file().find("file_name") != std::string::npos)
      return std::string(name);
  }
  return "";
}

}  // namespace

bool concerns_tables(std::string_view name) {
  return format_rank(name) < kTableExtensions.size() || name == kListOfShards || name == kListOfSplits ||
         name == kDatasetCard || name == "metadata.csv";
}

std::string folder_of_split(const Source& source) {
  if (source.split.empty()) return "";
  for (const std::string& folder : {source.split, "data/" + source.split}) {
    if (io::type_or_missing(*source.file_system, source.path / folder) == FileType::kFolder) return folder;
  }
  return "";
}

std::vector<std::string> tables_in(std::span<const Folder> folders, const Source& source, Warnings& warnings) {
  const Folder& root = folders[0];
  const bool has_arrow =
      std::ranges::any_of(root.table_files, [](const std::string& name) { return name.ends_with(".arrow"); });
  if (has(root, kListOfSplits)) return {choose_split(list_in(source, kListOfSplits, "splits"), source)};
  if (has(root, kListOfShards) && (has_arrow || source.has_file("dataset_info.json"))) {
    choose_split({""}, source);
    return list_in(source, kListOfShards, "_data_files", "filename");
  }

  const std::set<std::string> image_folders = folders_with_images(folders);
  const bool has_images = !root.images.empty() || !image_folders.empty();
  Warnings found;
  Names files = data_files(folders, source, found);
  if (has_images) {
    // A repository on the hub may have pictures for its card.
    const auto is_no_shard = [](const std::string& file) {
      return !ShardName::of(std::filesystem::path(file).filename().native());
    };
    if (source.split.empty() && (!has(root, kDatasetCard) || std::ranges::all_of(files, is_no_shard))) files.clear();
    std::erase_if(files, [](const std::string& file) { return std::filesystem::path(file).stem() == "metadata"; });
  }
  if (!files.empty()) {
    warnings.add(found);
    files = files_of_split(files, source, warnings);
    check_shards(files, has(root, kDatasetCard), source, warnings);
    return files;
  }
  Names splits;
  for (const std::string& top : image_folders) {
    if (!split_of(top).empty()) splits.push_back(top);
  }
  const auto is_split_with_metadata = [&](const Folder& folder) {
    return folder.path == splits[0] && !metadata_of(folder, source).empty();
  };
  if (!splits.empty() &&
      (!source.split.empty() || (image_folders.size() == 1 && std::ranges::any_of(folders, is_split_with_metadata))))
    return {choose_split(splits, source)};
  choose_split({""}, source);
  return {};
}

std::string metadata_in(std::span<const Folder> folders, const Source& source, Warnings& warnings) {
  const bool has_classes = folders_with_images(folders).size() > 1;
  const auto is_of_folder = [&](const FieldChoice& choice) {
    return choice.stored == "image" || (has_classes && choice.stored == "label");
  };
  if (!source.fields.empty() && std::ranges::all_of(source.fields, is_of_folder)) return "";
  for (const Folder& folder : folders) {
    const std::string name = metadata_of(folder, source);
    if (name.empty()) continue;
    if (folder.path.empty() && (!has_classes || !source.fields.empty())) return name;
    warnings.add("{} is read as a folder of images, and its '{}' is left out. For those columns, {}.", source.name,
                 (std::filesystem::path(folder.path) / name).string(),
                 folder.path.empty() ? "name them in `fields`" : "open the folder that holds it");
    break;
  }
  return "";
}

}  // namespace dlfeed::formats::folder
