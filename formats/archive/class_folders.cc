#include "formats/archive/class_folders.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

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

}  // namespace

Samples class_folders(const Archive& archive, std::vector<std::size_t> images, const Source& source,
                      Warnings& warnings) {
  std::erase_if(images, [&](std::size_t member) { return !is_image_name(archive.name(member)); });
  const std::size_t wrapping = length_of_wrapping(archive, images);
  // A name that was packed twice means the later file, as it does on unpacking.
  std::unordered_map<std::string_view, std::size_t> members;
  std::map<std::string_view, folder::Folder> folders;
  for (const std::size_t image : images) {
    const std::string_view path = archive.name(image).substr(wrapping);
    if (members.insert_or_assign(path, image).second) folders[group_of(path)].images.emplace_back(last_name(path));
  }
  std::vector<folder::Folder> all;
  all.reserve(folders.size());
  for (auto& [path, each] : folders) all.push_back({std::string(path), std::move(each.images)});
  const folder::Listing listing = folder::arrange(std::move(all), source, warnings);

  std::vector<std::size_t> order(listing.paths.size());
  std::iota(order.begin(), order.end(), 0);
  if (archive.is_stream())
    std::ranges::sort(order, {}, [&](std::size_t index) { return members.at(listing.paths[index]); });
  Samples samples = {
      {},
      {{{"image", Kind::kImage}}, {{.name = "label", .dtype = DType::kInt64}, Column::Encoding::kLabels}},
      listing.classes};
  for (const std::size_t index : order) {
    samples.keys.push_back(listing.paths[index]);
    samples.columns[0].members.push_back(members.at(listing.paths[index]));
    samples.columns[1].members.push_back(listing.label(index));
  }
  if (listing.classes.empty()) samples.columns.pop_back();
  return samples;
}

}  // namespace dlfeed::formats::archive
