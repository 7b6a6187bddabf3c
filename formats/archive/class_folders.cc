#include "formats/archive/class_folders.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/fail.h"
#include "core/text.h"
#include "formats/candidates.h"
#include "formats/class_listing.h"
#include "formats/file_values.h"

namespace dlfeed::formats::archive {
namespace {

using Paths = std::vector<std::string_view>;

/// The folders that hold all these files, with a slash after each; but for the last, if that is their one class.
std::string_view common_parent(const Paths& paths) {
  std::string_view shared = group_of(paths[0]);
  bool all_in_one = true;
  for (const std::string_view path : paths) {
    const std::string_view folder = group_of(path);
    all_in_one = all_in_one && folder == shared;
    while (!shared.empty() &&
           !(folder.starts_with(shared) && (folder.size() == shared.size() || folder[shared.size()] == '/')))
      shared = group_of(shared);
  }
  if (all_in_one) shared = group_of(shared);
  return paths[0].substr(0, shared.empty() ? 0 : shared.size() + 1);
}

/// The folder whose folders are the classes. A few files above it, such as a preview, do not count.
std::string_view parent_of_classes(Paths paths) {
  const std::string_view parent = common_parent(paths);
  const std::size_t strays = std::erase_if(
      paths, [&](std::string_view path) { return path.find('/', parent.size()) == std::string_view::npos; });
  return strays != 0 && strays < paths.size() ? parent_of_classes(std::move(paths)) : parent;
}

struct Image {
  std::string_view name;
  std::size_t member;
};
using Folders = std::map<std::string_view, std::vector<Image>>;

/// Each folder's images, in the reverse of a listing's order.
Folders folders_of(const Archive& archive, const std::vector<std::size_t>& images, std::string_view parent) {
  Folders folders;
  for (const std::size_t member : images) {
    const std::string_view path = archive.name(member);
    // Images above the classes are the root's, which the listing leaves out with a warning.
    if (!path.starts_with(parent)) {
      folders[""].push_back({path, member});
    } else {
      folders[group_of(path.substr(parent.size()))].push_back({last_name(path), member});
    }
  }
  for (auto& [path, each] : folders) {
    std::ranges::stable_sort(each, python_less, &Image::name);
    // A name that was packed twice means the later file, as it does on unpacking.
    std::ranges::reverse(each);
    const auto is_same = [](const Image& a, const Image& b) { return a.name == b.name; };
    each.erase(std::unique(each.begin(), each.end(), is_same), each.end());
  }
  return folders;
}

ClassListing list_folders(const Archive& archive, const std::vector<std::size_t>& members, const Folders& images,
                          std::string_view parent, const Source& source, Warnings& warnings) {
  std::map<std::string_view, Folder> by_path;
  for (const auto& [path, each] : images) {
    for (const Image& image : each) by_path[path].images.emplace_back(image.name);
  }
  for (const std::size_t member : members) {
    const std::string_view path = archive.name(member);
    if (path.starts_with(parent) && may_be_unknown_picture(last_name(path)))
      by_path[group_of(path.substr(parent.size()))].add_unknown(last_name(path));
  }
  std::vector<Folder> folders;
  for (auto& [path, folder] : by_path) folders.emplace_back(std::move(folder)).path = path;
  return list_by_class(std::move(folders), source, warnings);
}

Column column_of_labels() { return {{.name = "label", .dtype = DType::kInt64}, Column::Encoding::kLabels}; }

}  // namespace

Samples class_folders(const Archive& archive, const std::vector<std::size_t>& members, const Source& source,
                      Warnings& warnings) {
  std::vector<std::size_t> images;
  Paths paths;
  for (const std::size_t member : members) {
    if (!is_image_name(archive.name(member))) continue;
    images.push_back(member);
    paths.push_back(archive.name(member));
  }
  const std::string_view parent = parent_of_classes(std::move(paths));
  Folders folders = folders_of(archive, images, parent);
  const ClassListing listing = list_folders(archive, members, folders, parent, source, warnings);

  // The listing has all of a folder's images or none, so each is the last that its folder has left.
  std::vector<std::size_t> listed(listing.paths.size());
  for (std::size_t index = 0; index < listed.size(); ++index) {
    std::vector<Image>& left = folders.at(group_of(listing.paths[index]));
    listed[index] = left.back().member;
    left.pop_back();
  }
  std::vector<std::size_t> order(listing.paths.size());
  std::iota(order.begin(), order.end(), 0);
  if (archive.keeps_stored_order()) std::ranges::sort(order, {}, [&](std::size_t index) { return listed[index]; });
  Samples samples = {{}, {{{"image", Kind::kImage}}, column_of_labels()}, listing.classes};
  for (const std::size_t index : order) {
    samples.keys.push_back(listing.paths[index]);
    samples.columns[0].members.push_back(listed[index]);
    samples.columns[1].members.push_back(listing.label(index));
  }
  if (listing.classes.empty()) samples.columns.pop_back();
  return samples;
}

void label_by_folders(Samples& samples, const Source& source, Warnings& warnings) {
  if (std::ranges::any_of(samples.columns, [](const Column& column) { return column.field.name == "label"; })) return;
  Paths keys;
  for (std::size_t index = 0; index < samples.keys.size(); ++index) keys.push_back(samples.keys[index]);
  const std::size_t parent = common_parent(keys).size();
  const auto class_of = [&](std::string_view key) { return key.substr(parent, key.find('/', parent) - parent); };
  std::map<std::string_view, std::size_t, decltype(&python_less)> labels(python_less);
  for (const std::string_view key : keys) {
    if (key.find('/', parent) != std::string_view::npos) {
      labels.try_emplace(class_of(key));
    } else if (source.asks_for("label")) {
      fail<SampleError>("It has no files of labels, and the sample '{}' lies in no class folder.", key);
    } else {
      return;
    }
  }

  if (source.fields.empty() && labels.size() > 1) {
    const std::string fields = quoted_list(samples.columns, [](const Column& column) { return column.field.name; });
    warnings.add(
        "{} has its samples in {} folders, such as '{}'. If those are classes, ask for them: fields=[{}, 'label'].",
        source.name, labels.size(), labels.begin()->first, fields);
  }
  if (!source.asks_for("label")) return;
  for (auto& [name, label] : labels) {
    label = samples.classes.size();
    samples.classes.emplace_back(name);
  }
  Column& column = samples.columns.emplace_back(column_of_labels());
  for (const std::string_view key : keys) column.members.push_back(labels.at(class_of(key)));
}

}  // namespace dlfeed::formats::archive
