#include <algorithm>
#include <numeric>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/detection/coco_contents.h"
#include "formats/detection/format.h"
#include "formats/detection/masks.h"
#include "formats/detection/objects.h"
#include "formats/file_column.h"

namespace dlfeed::formats::detection {
namespace {

using Image = CocoContents::Image;
using Object = CocoContents::Object;

/// By category id, with "N/A" for an id that none has, as torchvision's models list them.
std::vector<std::string> classes_by_id(const std::map<std::int64_t, std::string>& categories) {
  constexpr std::int64_t kHighestId = 100'000;
  if (categories.empty() || categories.begin()->first < 0 || categories.rbegin()->first > kHighestId) return {};
  std::vector<std::string> names(categories.rbegin()->first + 1, "N/A");
  for (const auto& [id, name] : categories) names[id] = name;
  return names;
}

bool is_upright(const Source& source) {
  if (!source.layout.empty() && source.layout != "upright")
    fail<ArgumentError>("The only layout for COCO is 'upright', and not '{}'.", source.layout);
  return !source.layout.empty();
}

/// Its samples are the images in the order of their ids, as torchvision's are.
class CocoReader final : public ObjectsDataset {
 public:
  CocoReader(const Source& from, CocoContents contents) : ObjectsDataset(from), contents_(std::move(contents)) {
    std::ranges::stable_sort(contents_.images, {}, &Image::id);
    if (const auto twice = std::ranges::adjacent_find(contents_.images, {}, &Image::id);
        twice != contents_.images.end())
      fail<SampleError>("Two of its images have the id {}.", twice->id);
    group_objects();
    set_fields(is_upright(from), points_of_objects());
    schema_.classes = classes_by_id(contents_.categories);
    if (from.asks_for("masks") && !contents_.objects.empty() && contents_.shapes.empty())
      fail<SampleError>("None of its annotations has a 'segmentation', so it has no masks.");

    StringList names;
    for (const Image& image : contents_.images) names.push_back(contents_.file_names[image.name]);
    contents_.file_names = {};
    files_.emplace(FileColumn::Listed{names, "image", FieldKind::kImage, FileSearch(source()).location_of(names)},
                   source());
  }

  std::uint64_t size() const override { return contents_.images.size(); }

  std::uint64_t fingerprint() const override {
    std::uint64_t all = checksum(files_->content());
    for (const std::size_t number : by_image_) {
      const Object& object = contents_.objects[number];
      all = checksum(std::as_bytes(std::span(object.box)), chain_checksum(all, object.category));
    }
    return all;
  }

  void read(ReadContext& context) const override {
    const Image& image = contents_.images[context.index];
    ImageSize size = image.size;
    if (reads_file(context)) size = checked_size(image, (context.values[0] = files_->read(context)).data());
    const std::span numbers =
        std::span(by_image_).subspan(starts_[context.index], starts_[context.index + 1] - starts_[context.index]);
    const Objects objects = allocate_objects(numbers.size(), image.id, size, context);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const Object& object = contents_.objects[numbers[i]];
      const auto [left, top, width, height] = object.box;
      objects.boxes[i] = {left, top, left + width, top + height};
      objects.labels[i] = object.category;
      objects.is_crowd[i] = object.is_crowd ? 1 : 0;
      if (!objects.keypoints.empty())
        copy_stretch(contents_.keypoints, object.keypoints, &objects.keypoints[i * points() * 3]);
      const std::size_t pixels = objects.masks.size() / numbers.size();
      if (pixels != 0) draw_mask(object, {objects.masks.subspan(i * pixels, pixels), size}, size, context.scratch);
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    if (reads_file(context)) files_->locate(context, requests);
  }

 private:
  std::string key_at(std::uint64_t index, const IoContext& /*io*/) const override {
    return std::string(files_->name_at(index));
  }

  template <typename T>
  static void copy_stretch(const std::deque<T>& all, CocoContents::Stretch stretch, T* to) {
    std::copy_n(all.begin() + static_cast<std::ptrdiff_t>(stretch.begin), stretch.end - stretch.begin, to);
  }

  /// A counting sort, which keeps the objects of each image in the file's order.
  void group_objects() {
    const std::vector<Image>& images = contents_.images;
    std::vector<std::size_t> image_of;
    image_of.reserve(contents_.objects.size());
    starts_.assign(images.size() + 2, 0);
    for (const Object& object : contents_.objects) {
      const auto image = std::ranges::lower_bound(images, object.image_id, {}, &Image::id);
      image_of.push_back(image != images.end() && image->id == object.image_id ? image - images.begin()
                                                                               : images.size());
      ++starts_[image_of.back()];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    by_image_.resize(image_of.size());
    for (std::size_t number = image_of.size(); number-- > 0;) by_image_[--starts_[image_of[number]]] = number;

    const std::size_t with_image = starts_[images.size()];
    if (with_image == by_image_.size()) return;
    warnings_.add(Warnings::Topic::kCorruption,
                  "{} has {} annotation(s) with no image, which are left out. The first has the image_id {}.",
                  source().name, by_image_.size() - with_image, contents_.objects[by_image_[with_image]].image_id);
    by_image_.resize(with_image);
  }

  /// The most that any object has. Those with fewer get more that are not visible.
  std::size_t points_of_objects() const {
    std::uint64_t most = 0;
    for (const Object& object : contents_.objects) most = std::max(most, object.keypoints.end - object.keypoints.begin);
    if (most == 0 && source().asks_for("keypoints")) fail<SampleError>("None of its annotations has 'keypoints'.");
    return most / 3;
  }

  static bool is_stated(ImageSize size) { return size.width != 0 && size.height != 0; }

  bool reads_file(const ReadContext& context) const {
    return wants_image(context) || (wants_masks(context) && !is_stated(contents_.images[context.index].size));
  }

  ImageSize checked_size(const Image& image, Bytes file) const {
    const bool follows_exif = schema_.fields[0].follows_exif;
    const ImageSize size = source().image_size(file, follows_exif, limits());
    if (size == image.size || !is_stated(image.size)) return size;
    const bool is_turned = source().image_size(file, !follows_exif, limits()) == image.size;
    fail<SampleError>(
        "The image has {}x{} pixels, and was annotated at {}x{}.{}", size.width, size.height, image.size.width,
        image.size.height,
        is_turned && !follows_exif ? R"( Its EXIF turns it so. To follow that, open it with layout="upright".)" : "");
  }

  void draw_mask(const Object& object, const MaskCanvas& canvas, ImageSize size, Scratch& scratch) const {
    std::span<std::int32_t> shape = scratch.allocate<std::int32_t>(object.shape.end - object.shape.begin);
    copy_stretch(contents_.shapes, object.shape, shape.data());
    if (object.has_runs) {
      const ImageSize own = {shape.last(2)[0], shape.back()};
      if (is_stated(own) && own != size) {
        fail<SampleError>("A mask has {}x{} pixels, and its image {}x{}.", own.width, own.height, size.width,
                          size.height);
      }
      return canvas.draw_runs(shape.first(shape.size() - 2));
    }
    for (; !shape.empty(); shape = shape.subspan(1 + shape[0])) canvas.draw_polygon(shape.subspan(1, shape[0]));
  }

  CocoContents contents_;
  /// The objects' numbers, image by image, and where each image's start.
  std::vector<std::size_t> by_image_;
  std::vector<std::size_t> starts_;
  std::optional<FileColumn> files_;
};

}  // namespace

StoredPtr open_coco(const Source& source) {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20;
  const RandomAccessFile& file = *source.file;
  std::string piece;
  std::uint64_t offset = 0;
  const auto next_piece = [&] {
    piece = file.read_text({offset, std::min(kPieceBytes, file.size() - offset)});
    offset += piece.size();
    return std::string_view(piece);
  };
  return std::make_shared<CocoReader>(source, parse_coco(next_piece, source));
}

StoredPtr open_coco_text(const Source& source, std::string_view json) {
  return std::make_shared<CocoReader>(source, parse_coco([&] { return std::exchange(json, {}); }, source));
}

}  // namespace dlfeed::formats::detection
