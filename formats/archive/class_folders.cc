#include "formats/archive/class_folders.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/text.h"
#include "formats/candidates.h"
#include "formats/file_values.h"
#include "formats/folder/listing.h"

namespace dlfeed::formats::archive {
namespace {

/// The folders that hold all images, but for the last, which is a class.
std::size_t length_of_wrapping(const Archive& archive, const std::vector<std::size_t>& images) {
  std::string_view shared = group_of(archive.name(images[0]));
  bool all_in_one = true;
  for (const std::size_t image : images) {
    const std::string_view folder = group_of(archive.name(image));
    all_in_one = all_in_one && folder == shared;
    while (!shared.empty() &&
           !(folder.starts_with(shared) && (folder.size() == shared.size() || folder[shared.size()] == '/')))
      shared = group_of(shared);
  }
  if (all_in_one) shared = group_of(shared);
  return shared.empty() ? 0 : shared.size() + 1;
}

struct Image {
  std::string_view name;
  std::size_t member;
};
using Folders = std::map<std::string_view, std::vector<Image>>;

/// Each folder's images, in the reverse of a listing's order.
Folders folders_of(const Archive& archive, const std::vector<std::size_t>& images) {
  const std::size_t wrapping = length_of_wrapping(archive, images);
  Folders folders;
  for (const std::size_t member : images) {
    const std::string_view path = archive.name(member).substr(wrapping);
    folders[group_of(path)].push_back({last_name(path), member});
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

}  // namespace

Samples class_folders(const Archive& archive, std::vector<std::size_t> images, const Source& source,
                      Warnings& warnings) {
  std::erase_if(images, [&](std::size_t member) { return !is_image_name(archive.name(member)); });
  Folders folders = folders_of(archive, images);
  std::vector<folder::Folder> all;
  all.reserve(folders.size());
  for (const auto& [path, each] : folders) {
    all.push_back({std::string(path)});
    for (const Image& image : each) all.back().images.emplace_back(image.name);
  }
  const folder::Listing listing = folder::arrange(std::move(all), source, warnings);

  // The listing has all of a folder's images or none, so each is the last that its folder has left.
  std::vector<std::size_t> members(listing.paths.size());
  for (std::size_t index = 0; index < members.size(); ++index) {
    std::vector<Image>& left = folders.at(group_of(listing.paths[index]));
    members[index] = left.back().member;
    left.pop_back();
  }
  std::vector<std::size_t> order(listing.paths.size());
  std::iota(order.begin(), order.end(), 0);
  if (archive.is_stream()) std::ranges::sort(order, {}, [&](std::size_t index) { return members[index]; });
  Samples samples = {
      {},
      {{{"image", Kind::kImage}}, {{.name = "label", .dtype = DType::kInt64}, Column::Encoding::kLabels}},
      listing.classes};
  for (const std::size_t index : order) {
    samples.keys.push_back(listing.paths[index]);
    samples.columns[0].members.push_back(members[index]);
    samples.columns[1].members.push_back(listing.label(index));
  }
  if (listing.classes.empty()) samples.columns.pop_back();
  return samples;
}

}  // namespace dlfeed::formats::archive
