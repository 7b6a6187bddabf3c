#include "formats/detection/coco_contents.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/detection/masks.h"

namespace dlfeed::formats::detection {
namespace {

/// Text that comes in pieces, as RapidJSON reads it.
class PieceStream {
 public:
  using Ch = char;

  explicit PieceStream(const std::function<std::string_view()>& next_piece) : next_piece_(next_piece) { refill(); }

  Ch Peek() const { return *at_; }
  Ch Take() {
    const Ch taken = *at_;
    if (++at_ == end_) refill();
    return taken;
  }
  std::size_t Tell() const { return taken_ - static_cast<std::size_t>(end_ - at_); }

  // RapidJSON names these, but calls them only to parse in place.
  static Ch* PutBegin() { return nullptr; }
  static void Put(Ch /*letter*/) {}
  static std::size_t PutEnd(Ch* /*begin*/) { return 0; }

 private:
  void refill() {
    std::string_view piece = next_piece_();
    if (piece.empty()) piece = {"\0", 1};
    at_ = piece.data();
    end_ = at_ + piece.size();
    taken_ += piece.size();
  }

  const std::function<std::string_view()>& next_piece_;
  const Ch* at_ = nullptr;
  const Ch* end_ = nullptr;
  std::size_t taken_ = 0;
};

/// The lists at the top of the file, the members of their entries, and those of run lengths.
enum class Name : std::uint8_t {
  kImages,
  kAnnotations,
  kCategories,
  kId,
  kFileName,
  kCocoUrl,
  kWidth,
  kHeight,
  kName,
  kImageId,
  kCategoryId,
  kBbox,
  kIsCrowd,
  kSegmentation,
  kKeypoints,
  kCounts,
  kSize,
  kOther,
};

constexpr std::array<std::string_view, 17> kNames = {
    "images",   "annotations", "categories", "id",      "file_name",    "coco_url",  "width",  "height", "name",
    "image_id", "category_id", "bbox",       "iscrowd", "segmentation", "keypoints", "counts", "size"};

std::string_view key_of(Name name) { return kNames.at(static_cast<std::size_t>(name)); }

/// Takes RapidJSON's events. The file's object is at depth 1, its lists at 2, and their entries at 3.
class CocoHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, CocoHandler> {
 public:
  explicit CocoHandler(const Source& source)
      : source_(source), keeps_shapes_(source.asks_for("masks")), keeps_keypoints_(source.asks_for("keypoints")) {}

  bool Bool(bool value) { return Int64(value ? 1 : 0); }
  bool Int(int value) { return Int64(value); }
  bool Uint(unsigned value) { return Int64(value); }
  bool Int64(std::int64_t value) { return number(static_cast<double>(value), value); }
  bool Uint64(std::uint64_t value) {
    return value <= INT64_MAX ? Int64(static_cast<std::int64_t>(value)) : Double(static_cast<double>(value));
  }
  bool RawNumber(const char* letters, rapidjson::SizeType length, bool /*copy*/) {
    const std::optional<std::int64_t> whole = parse_as<std::int64_t>({letters, length});
    return whole ? Int64(*whole) : Double(parse_as<double>({letters, length}).value_or(NAN));
  }
  bool Double(double value) {
    const bool is_whole = std::abs(value) <= 0x1p53 && static_cast<double>(static_cast<std::int64_t>(value)) == value;
    return number(value, is_whole ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt);
  }

  bool String(const char* letters, rapidjson::SizeType length, bool /*copy*/) {
    const std::string_view text(letters, length);
    if (depth_ == kEntryDepth && (is_read(Name::kFileName, Name::kImages) || is_read(Name::kName, Name::kCategories))) {
      name_ = text;
    } else if (depth_ == kEntryDepth && is_read(Name::kCocoUrl, Name::kImages)) {
      // LVIS has only this, which ends in the folder and the file.
      if (!has(Name::kFileName)) name_ = text.substr(text.substr(0, text.rfind('/')).rfind('/') + 1);
    } else if (is_in_shape() && inner_ == Name::kCounts) {
      std::ranges::copy(run_lengths_in(text), std::back_inserter(contents.shapes));
    } else {
      // Some tools write numbers as text. Any other text is no number, wherever one is needed.
      return RawNumber(letters, length, false);
    }
    return note_member();
  }

  bool Key(const char* letters, rapidjson::SizeType length, bool /*copy*/) {
    const auto name = static_cast<Name>(std::ranges::find(kNames, std::string_view(letters, length)) - kNames.begin());
    if (depth_ == 1) {
      list_ = name <= Name::kCategories ? name : Name::kOther;
      entries_ = 0;
      has_images = has_images || name == Name::kImages;
    } else {
      (depth_ == kEntryDepth ? member_ : inner_) = name;
    }
    return true;
  }

  bool StartObject() {
    enter();
    if (depth_ == kEntryDepth - 1 && list_ != Name::kOther) fail<SampleError>("Its '{}' is no list.", key_of(list_));
    if (depth_ == kEntryDepth) begin_entry();
    if (depth_ == kEntryDepth + 1 && is_in_shape()) object_.has_runs = true;
    return true;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    if (depth_-- == kEntryDepth && list_ != Name::kOther) end_entry();
    return true;
  }

  bool StartArray() {
    enter();
    if (depth_ == kEntryDepth && list_ != Name::kOther) fail_in_entry("is a list, and no object");
    if (is_in_polygon()) {
      polygon_ = contents.shapes.size();
      contents.shapes.push_back(0);
    }
    return true;
  }

  bool EndArray(rapidjson::SizeType /*elements*/) {
    if (is_in_polygon()) contents.shapes[polygon_] = static_cast<std::int32_t>(contents.shapes.size() - polygon_ - 1);
    --depth_;
    return true;
  }

  CocoContents contents;
  bool has_images = false;

 private:
  static constexpr std::uint64_t kEntryDepth = 3;

  bool is_read(Name member, Name list) const { return member_ == member && list_ == list; }
  bool is_in_shape() const {
    return keeps_shapes_ && depth_ > kEntryDepth && is_read(Name::kSegmentation, Name::kAnnotations);
  }
  bool is_in_polygon() const { return depth_ == kEntryDepth + 2 && is_in_shape() && !object_.has_runs; }
  bool has(Name member) const { return (members_ >> static_cast<int>(member) & 1) != 0; }
  bool note_member() {
    members_ |= 1U << static_cast<int>(member_);
    return true;
  }

  void enter() {
    const std::uint64_t most = widest(source_.limits, {}).depth;
    if (++depth_ > most) fail<SampleError>("It is nested {} deep, {}", depth_, over_limit("depth", most));
  }

  [[noreturn]] void fail_in_entry(std::string_view fault) const {
    fail<SampleError>("Entry {} of its '{}' {}.", entries_, key_of(list_), fault);
  }

  std::int64_t whole(std::optional<std::int64_t> value, std::int64_t least = INT64_MIN,
                     std::int64_t most = INT64_MAX) const {
    if (!value || *value < least || *value > most)
      fail_in_entry(fmt::format("needs a whole number within its range for '{}'", key_of(member_)));
    return *value;
  }

  float finite(double value) const {
    if (!(std::abs(value) < 1e30)) fail_in_entry(fmt::format("needs finite numbers for '{}'", key_of(member_)));
    return static_cast<float>(value);
  }

  bool number(double value, std::optional<std::int64_t> integer) {
    if (list_ == Name::kOther || depth_ < kEntryDepth) return true;
    if (depth_ == kEntryDepth) {
      set_member(integer);
    } else if (is_in_shape()) {
      add_to_shape(value, integer);
    } else if (is_read(Name::kBbox, Name::kAnnotations)) {
      if (box_numbers_ < object_.box.size()) object_.box.at(box_numbers_) = finite(value);
      ++box_numbers_;
    } else if (keeps_keypoints_ && is_read(Name::kKeypoints, Name::kAnnotations)) {
      contents.keypoints.push_back(finite(value));
    }
    return true;
  }

  void set_member(std::optional<std::int64_t> value) {
    constexpr std::int64_t kLongestSide = 1 << 20;
    if (member_ == Name::kId && list_ != Name::kAnnotations) id_ = whole(value);
    if (is_read(Name::kWidth, Name::kImages)) size_.width = static_cast<int>(whole(value, 0, kLongestSide));
    if (is_read(Name::kHeight, Name::kImages)) size_.height = static_cast<int>(whole(value, 0, kLongestSide));
    if (is_read(Name::kImageId, Name::kAnnotations)) object_.image_id = whole(value);
    if (is_read(Name::kCategoryId, Name::kAnnotations)) object_.category = whole(value);
    if (is_read(Name::kIsCrowd, Name::kAnnotations)) object_.is_crowd = whole(value) != 0;
    note_member();
  }

  void add_to_shape(double value, std::optional<std::int64_t> integer) {
    if (is_in_polygon()) return contents.shapes.push_back(on_outline_grid(value));
    if (!object_.has_runs) fail_in_entry("needs a list of polygons, or run lengths, for 'segmentation'");
    if (inner_ == Name::kCounts) contents.shapes.push_back(static_cast<std::int32_t>(whole(integer, 0, INT32_MAX)));
    if (inner_ == Name::kSize) size_ = {size_.width, static_cast<int>(whole(integer, 0, INT32_MAX))};
  }

  void begin_entry() {
    object_ = {.shape = {contents.shapes.size()}, .keypoints = {contents.keypoints.size()}};
    size_ = {};
    name_.clear();
    members_ = box_numbers_ = 0;
    member_ = inner_ = Name::kOther;
  }

  void require(Name member) const {
    if (!has(member)) fail_in_entry(fmt::format("has no '{}'", key_of(member)));
  }

  void end_entry() {
    if (list_ == Name::kAnnotations) {
      add_object();
    } else if (require(Name::kId); list_ == Name::kCategories) {
      contents.categories[id_] = name_;
    } else {
      if (!has(Name::kCocoUrl)) require(Name::kFileName);
      contents.images.push_back({id_, size_, contents.file_names.size()});
      contents.file_names.push_back(name_);
    }
    ++entries_;
    source_.note_entry();
  }

  void add_object() {
    require(Name::kImageId);
    if (box_numbers_ != 4) fail_in_entry("needs a 'bbox' of four numbers. Captions and panoptic segments are not read");
    require(Name::kCategoryId);
    if (object_.has_runs) contents.shapes.insert(contents.shapes.end(), {size_.height, size_.width});
    object_.shape.end = contents.shapes.size();
    object_.keypoints.end = contents.keypoints.size();
    if ((object_.keypoints.end - object_.keypoints.begin) % 3 != 0)
      fail_in_entry("needs three numbers for each of its 'keypoints'");
    contents.objects.push_back(object_);
  }

  const Source& source_;
  bool keeps_shapes_;
  bool keeps_keypoints_;

  std::uint64_t depth_ = 0;
  /// The latest keys at the top, in an entry, and further in.
  Name list_ = Name::kOther;
  Name member_ = Name::kOther;
  Name inner_ = Name::kOther;
  std::uint64_t entries_ = 0;

  // The entry that is being read.
  std::uint32_t members_ = 0;  // A bit for each Name.
  std::int64_t id_ = 0;
  std::string name_;
  ImageSize size_;
  CocoContents::Object object_;
  std::uint32_t box_numbers_ = 0;
  /// Where the count of the latest polygon goes.
  std::size_t polygon_ = 0;
};

}  // namespace

CocoContents parse_coco(const std::function<std::string_view()>& next_piece, const Source& source) {
  PieceStream stream(next_piece);
  for (const char letter : kByteOrderMark) {
    if (stream.Peek() == letter) stream.Take();
  }
  CocoHandler handler(source);
  // RapidJSON's quick conversion may miss a double's last bits, which only a polygon's pixels could show. Its exact one
  // misreads numbers such as 0e90, so for polygons the handler gets the text.
  constexpr unsigned kQuick = rapidjson::kParseNanAndInfFlag;
  constexpr unsigned kAsText = kQuick | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::Reader reader;
  const rapidjson::ParseResult result =
      source.asks_for("masks") ? reader.Parse<kAsText>(stream, handler) : reader.Parse<kQuick>(stream, handler);
  if (result.IsError()) {
    fail<SampleError>("It starts like COCO's JSON, but is truncated or corrupt at byte {}. {}", result.Offset() + 1,
                      rapidjson::GetParseError_En(result.Code()));
  }
  if (!handler.has_images || handler.contents.images.empty())
    fail<SampleError>("It starts like COCO's JSON, but lists no 'images'.");
  return std::move(handler.contents);
}

}  // namespace dlfeed::formats::detection
