#include <algorithm>
#include <map>
#include <set>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/class_listing.h"
#include "formats/detection/format.h"
#include "formats/detection/masks.h"
#include "formats/detection/objects.h"
#include "formats/detection/yolo_labels.h"
#include "formats/file_list.h"
#include "formats/file_values.h"

namespace dlfeed::formats::detection {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kClassList = "classes.txt";

/// The paths of all files below `folder`, from there, in order.
std::vector<std::string> files_below(const Source& source, const fs::path& folder) {
  std::vector<std::string> files;
  std::vector<std::string> folders = {""};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    const std::string inner = folders[next];
    if (std::cmp_greater(std::ranges::count(inner, '/'), source.limits.depth))
      fail<SampleError>("Its folders are nested too deep, {}", over_limit("depth", source.limits.depth));
    source.file_system->list(folder / inner, [&](std::string_view name, FileType type) {
      source.note_entry();
      if (type == FileType::kFolder && !is_clutter_folder(name)) folders.push_back(fmt::format("{}{}/", inner, name));
      if (type != FileType::kFolder && !name.starts_with('.')) files.push_back(fmt::format("{}{}", inner, name));
      return true;
    });
  }
  std::ranges::sort(files, python_less);
  return files;
}

/// Whether the folder, or one in it, starts with label files, and not with images, as a folder of masks does.
bool holds_labels(const FileSystem& store, const fs::path& folder, bool looks_inside = true) {
  std::optional<bool> found;
  std::vector<fs::path> inner;
  io::list_if_possible(store, folder, [&](std::string_view name, FileType type) {
    if (type == FileType::kFolder) inner.push_back(folder / name);
    if (is_image_name(name) || (name.ends_with(".txt") && name != kClassList)) found = !is_image_name(name);
    return !found;
  });
  return found ? *found : looks_inside && std::ranges::any_of(inner, [&](const fs::path& each) {
                            return holds_labels(store, each, false);
                          });
}

bool is_yolo_folder(const Source& source) {
  // A folder of classes gives `label`.
  return !source.file && !source.asks_for("label") && source.has_file("images") && source.has_file("labels") &&
         holds_labels(*source.file_system, source.path / "labels");
}

std::string without_extension(const std::string& path) { return path.substr(0, path.rfind('.')); }

/// An image with no label file has no objects.
class YoloReader final : public ObjectsDataset {
 public:
  explicit YoloReader(const Source& from) : ObjectsDataset(from), layout_(yolo_layout_named(from.layout)) {
    check_split();
    pair_files();
    if (from.asks_for("masks") && layout_ != YoloLayout::kSegment)
      fail<ArgumentError>(R"(Masks need layout="segment".)");
    if (from.asks_for("keypoints") && layout_ != YoloLayout::kPose)
      fail<ArgumentError>(R"(Keypoints need layout="pose".)");
    // Ultralytics and the tools that write this format turn images by their EXIF.
    set_fields(/*follows_exif=*/true, layout_ == YoloLayout::kPose ? points_of_first_object() : 0);
    read_class_names();
  }

  std::uint64_t size() const override { return images_->names().size(); }
  std::uint64_t fingerprint() const override {
    return checksum(bytes_of(images_->names().text), StoredDataset::fingerprint());
  }

  void read(ReadContext& context) const override {
    std::vector<YoloObject> found;
    if (wants_objects(context)) found = objects_of(context.index, context.scratch, context.io);
    ImageSize size;
    if (wants_image(context) || wants_objects(context)) {
      const Bytes file = images_->read(context.index, context.scratch, context.io);
      context.values[0] = Value::image(file);
      context.bytes_read += file.size();
      if (wants_objects(context)) size = source().image_size(file, /*follows_exif=*/true, limits());
    }
    const Objects objects = allocate_objects(found.size(), static_cast<std::int64_t>(context.index), size, context);
    const auto in_pixels = [&](double share, std::size_t axis) {
      return share * (axis == 0 ? size.width : axis == 1 ? size.height : 1);
    };
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto& [label, box, places] = found[i];
      objects.labels[i] = label;
      for (std::size_t k = 0; k < box.size(); ++k)
        objects.boxes[i].at(k) = static_cast<float>(in_pixels(box.at(k), k % 2));
      if (!objects.keypoints.empty()) {
        if (places.size() != 3 * points())
          fail<SampleError>("An object has {} keypoints, and the dataset's first has {}.", places.size() / 3, points());
        for (std::size_t k = 0; k < places.size(); ++k)
          objects.keypoints[i * places.size() + k] = static_cast<float>(in_pixels(places[k], k % 3));
      }
      if (const std::size_t pixels = objects.masks.size() / found.size(); pixels != 0) {
        std::vector<std::int32_t> outline(places.size());
        for (std::size_t k = 0; k < places.size(); ++k) outline[k] = on_outline_grid(in_pixels(places[k], k % 2));
        MaskCanvas(objects.masks.subspan(i * pixels, pixels), size).draw_polygon(outline);
      }
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    if (wants_image(context) || wants_objects(context)) requests.add((*images_)[context.index]);
    if (wants_objects(context) && has_labels(context.index)) requests.add((*labels_)[context.index]);
  }

 private:
  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override {
    return std::string(images_->names()[index]);
  }

  bool has_labels(std::uint64_t index) const { return !labels_->names()[index].empty(); }

  std::vector<YoloObject> objects_of(std::uint64_t index, Scratch& scratch, const IoContext& io) const {
    return parse_yolo_labels(has_labels(index) ? text_of(labels_->read(index, scratch, io)) : "", layout_);
  }

  /// Training on all of a folder that has several splits would take in its validation images.
  void check_split() const {
    std::set<std::string> folders;
    source().file_system->list(source().path / "images", [&](std::string_view name, FileType type) {
      if (type == FileType::kFolder && !is_clutter_folder(name)) folders.emplace(name);
      return true;
    });
    const auto is_split = [](const std::string& name) {
      return name.starts_with("train") || name.starts_with("val") || name.starts_with("test");
    };
    const std::string& split = source().split;
    if (split.empty() ? std::ranges::count_if(folders, is_split) < 2 : folders.contains(split)) return;
    fail<ArgumentError>("{} has the splits {}. Choose one with `split`.", source().name,
                        folders.empty() ? "none" : quoted_list(folders, std::identity()));
  }

  void pair_files() {
    const fs::path image_folder = source().path / "images" / source().split;
    const fs::path label_folder = source().path / "labels" / source().split;
    std::map<std::string, bool> is_paired;
    if (source().file_system->stat(label_folder).exists()) {
      for (const std::string& name : files_below(source(), label_folder)) {
        if (name.ends_with(".txt") && fs::path(name).filename() != kClassList) is_paired[name] = false;
      }
    }
    StringList images;
    StringList labels;
    std::vector<std::string> unknown;
    for (const std::string& name : files_below(source(), image_folder)) {
      if (may_be_unknown_picture(name)) unknown.push_back(name);
      if (!is_image_name(name)) continue;
      const auto label = is_paired.find(without_extension(name) + ".txt");
      images.push_back(name);
      labels.push_back(label == is_paired.end() ? "" : label->first);
      if (label != is_paired.end()) label->second = true;
    }
    if (images.size() == 0) fail<SampleError>("There is no image in {}.", image_folder.string());
    std::erase_if(is_paired, [](const auto& label) { return label.second; });
    warn_of_files(unknown, is_paired, labels.text.empty());
    images_.emplace(source(), image_folder, std::move(images));
    labels_.emplace(source(), label_folder, std::move(labels));
  }

  void warn_of_files(const std::vector<std::string>& unknown, const std::map<std::string, bool>& unpaired,
                     bool has_no_labels) {
    const std::string& name = source().name;
    if (!unknown.empty())
      warnings_.add("{} has {} file(s) among its images that cannot be decoded and are left out, such as '{}'.", name,
                    unknown.size(), unknown[0]);
    if (!unpaired.empty()) {
      warnings_.add(Warnings::Topic::kCorruption,
                    "{} has {} label file(s) with no image, which are left out, such as '{}'.", name, unpaired.size(),
                    unpaired.begin()->first);
    }
    if (has_no_labels) warnings_.add("No image of {} has a label file, so none has objects.", name);
  }

  std::size_t points_of_first_object() const {
    Scratch scratch;
    for (std::uint64_t index = 0; index < size(); ++index, scratch.reset()) {
      if (const std::vector<YoloObject> found = objects_of(index, scratch, {}); !found.empty())
        return found[0].points.size() / 3;
    }
    return 0;
  }

  void read_class_names() {
    for (const fs::path& folder :
         {source().path, source().path / "labels", source().path / "labels" / source().split}) {
      if (io::type_or_missing(*source().file_system, folder / kClassList) != FileType::kFile) continue;
      const FilePtr file = source().file_system->open(folder / kClassList);
      check_opening_bytes("Its list of classes", file->size(), limits());
      const std::string text = file->read_text({0, file->size()});
      for (const std::string_view line : split(trim(text), "\n")) schema_.classes.emplace_back(trim(line));
      return;
    }
  }

  YoloLayout layout_;
  std::optional<FileList> images_;
  /// An empty name for an image that has none.
  std::optional<FileList> labels_;
};

}  // namespace

const Format kYoloFormat = {
    .name = "a YOLO folder",
    .recognises = is_yolo_folder,
    .open = [](const Source& source) -> StoredPtr { return std::make_shared<YoloReader>(source); },
    .takes_layout = true,
    .takes_split = true,
};

}  // namespace dlfeed::formats::detection
