#include "tools/contact_sheet.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>

#include "core/cast.h"
#include "core/encoding.h"
#include "core/fail.h"
#include "core/index.h"
#include "dataset/reading.h"
#include "image/encode.h"
#include "image/orientation.h"
#include "tools/overlay.h"
#include "tools/survey.h"
#include "transforms/lazy_image.h"

namespace dlfeed::tools {
namespace {

using image::Canvas;
using image::Color;
using image::Pixels;

constexpr int kColumns = 6;
constexpr int kRows = 4;
constexpr int kSide = 200;
constexpr int kGap = 12;
constexpr int kCaption = 42;

bool is_channel_count(std::int64_t length) { return length == 1 || length == 3 || length == 4; }

bool can_show(const Field& field) {
  const Shape& shape = field.shape;
  if (field.annotation != Annotation()) return false;
  if (field.kind != Kind::kArray) return field.kind == Kind::kImage;
  return !name_of(field.dtype).starts_with("complex") &&
         (shape.size() == 2 || (shape.size() == 3 && (is_channel_count(shape[2]) || is_channel_count(shape[0]))));
}

/// HW, HWC or CHW. Anything but uint8 is stretched from its least value to its greatest.
Pixels pixels_of_array(const Value& array, Scratch& scratch) {
  const Shape& shape = array.shape();
  const bool is_planar = shape.size() == 3 && !is_channel_count(shape[2]);
  const auto channels = static_cast<std::size_t>(shape.size() == 2 ? 1 : shape[is_planar ? 0 : 2]);
  const std::span<float> numbers = scratch.allocate<float>(shape.elements());
  if (numbers.empty()) fail<SampleError>("It is empty.");
  cast_elements(array.data().data(), array.dtype(), numbers.data(), DType::kFloat32, numbers.size());
  std::ranges::replace_if(
      numbers, [](float number) { return !std::isfinite(number); }, 0.0F);
  const auto [least, most] =
      array.dtype() == DType::kUInt8 ? std::ranges::min_max_result<float>{0, 255} : std::ranges::minmax(numbers);

  const Canvas canvas({static_cast<int>(shape[is_planar ? 1 : 0]), static_cast<int>(shape[is_planar ? 2 : 1])},
                      Color::kRgb, DType::kUInt8, scratch);
  const std::size_t area = numbers.size() / channels;
  for (std::size_t i = 0; i < 3 * area; ++i) {
    const std::size_t channel = channels < 3 ? 0 : i % 3;
    const double number = numbers[is_planar ? channel * area + i / 3 : i / 3 * channels + channel];
    canvas.bytes[i] =
        static_cast<std::byte>(most > least ? std::lround(255 * (number - least) / (double{most} - least)) : 128);
  }
  return canvas;
}

Pixels pixels_of_file(const Value& file, bool follows_exif, const Limits& limits, Scratch& scratch) {
  const image::Encoded encoded(file.data(), limits);
  const Pixels stored = encoded.decode(image::DecodeMode::kRgb, scratch);
  return follows_exif ? image::turn_upright(stored, encoded.orientation(), scratch) : stored;
}

void draw_picture(const Dataset& dataset, std::span<const Value> values, std::size_t field, const Canvas& sheet,
                  int left, int top, Scratch& scratch) {
  const Value& value = values[field];
  detail::LazyImage picture(
      value.kind() == Kind::kImage
          ? pixels_of_file(value, dataset.schema().fields[field].follows_exif, dataset.limits(), scratch)
          : pixels_of_array(value, scratch),
      scratch);
  const image::Size size = picture.size();
  const double scale = static_cast<double>(kSide) / std::max(size.width, size.height);
  const auto scaled = [&](int side) { return std::clamp(static_cast<int>(std::lround(side * scale)), 1, kSide); };
  picture.resize({scaled(size.height), scaled(size.width)},
                 scale > 2 ? image::Interpolation::kNearest : image::Interpolation::kBilinear);
  const Canvas pixels = picture.copy();
  draw_annotations(dataset, values, size, pixels, scratch);
  for (int y = 0; y < pixels.height; ++y) {
    std::copy_n(pixels.row(y), pixels.row_bytes(),
                sheet.writable_row(top + (kSide - pixels.height) / 2 + y) +
                    std::ptrdiff_t{3} * (left + (kSide - pixels.width) / 2));
  }
}

/// The font has ASCII alone. Accents are left off, and any other character is a question mark.
std::string in_ascii(std::string_view text) {
  std::string ascii;
  for (const char letter : decomposed(text.substr(0, 400))) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues_or_is_accent = (byte & 0xC0) == 0x80 || byte == 0xCC;
    if (!continues_or_is_accent) ascii.push_back(byte >= ' ' && byte < 0x7F ? letter : '?');
  }
  return ascii;
}

/// Where it is too long, `kept` characters stay at its start, and what follows them gives way.
void draw_text(std::string_view text, std::size_t kept, int scale, const Canvas& sheet, int left, int top) {
  std::string line = in_ascii(text);
  const auto is_too_long = [&] { return stb_easy_font_width(line.data()) * scale > kSide; };
  if (is_too_long()) line.insert(kept = std::min(kept, line.size()), "..");
  while (is_too_long()) kept + 2 < line.size() ? line.erase(kept + 2, 1) : line.erase(--kept, 1);

  struct Corner {
    float x;
    float y;
    float z;
    std::uint32_t color;
  };
  std::vector<std::array<Corner, 4>> strokes(32 * line.size() + 1);
  strokes.resize(static_cast<std::size_t>(stb_easy_font_print(0, 0, line.data(), nullptr, strokes.data(),
                                                              static_cast<int>(strokes.size() * sizeof(strokes[0])))));
  for (const auto& corners : strokes) {
    const auto at = [scale](float place) { return static_cast<int>(place) * scale; };
    for (int y = at(corners[0].y); y < at(corners[2].y); ++y) {
      std::fill_n(sheet.writable_row(top + y) + std::ptrdiff_t{3} * (left + at(corners[0].x)),
                  3 * (at(corners[2].x) - at(corners[0].x)), 235);
    }
  }
}

void draw_sample(const Dataset& dataset, std::size_t field, std::uint64_t index, const Canvas& sheet, int left,
                 int top) {
  Scratch scratch;
  std::vector<Value> values(dataset.schema().fields.size());
  std::string caption = fmt::format("#{} ", index);
  const std::size_t kept = caption.size();
  try {
    if (const std::string key = dataset.key(index); key != std::to_string(index)) caption += key;
    read_checked(dataset, {index, all_fields(dataset.schema()), values, scratch});
    if (const auto label = dataset.schema().find("label"))
      draw_text(label_text(values[*label], dataset.schema()), 99, 2, sheet, left, top + kSide + 4);
    draw_picture(dataset, values, field, sheet, left, top, scratch);
  } catch (const Error&) {
    draw_text("cannot be read", 0, 2, sheet, left + 20, top + kSide / 2 - 10);
  }
  draw_text(caption, kept, 1, sheet, left, top + kSide + 28);
}

}  // namespace

std::string contact_sheet(const Dataset& dataset) {
  const std::vector<Field>& fields = dataset.schema().fields;
  const auto field = std::ranges::find_if(fields, can_show);
  if (field == fields.end() || dataset.size() == 0)
    fail<ArgumentError>("--preview needs images, or arrays of the shape HW, HWC or CHW, and the dataset has none.");
  const std::vector<std::uint64_t> indices = spread_over(dataset.size(), std::uint64_t{kColumns} * kRows);
  const auto count = static_cast<int>(indices.size());
  Scratch scratch;
  const Canvas sheet({divide_up(count, kColumns) * (kSide + kCaption + kGap) + kGap,
                      std::min(count, kColumns) * (kSide + kGap) + kGap},
                     Color::kRgb, DType::kUInt8, scratch);
  std::ranges::fill(sheet.bytes, std::byte{32});
  for (int i = 0; i < count; ++i) {
    draw_sample(dataset, static_cast<std::size_t>(field - fields.begin()), indices[i], sheet,
                kGap + i % kColumns * (kSide + kGap), kGap + i / kColumns * (kSide + kCaption + kGap));
  }
  return std::string(text_of(image::encode_png(sheet, 1, scratch)));
}

}  // namespace dlfeed::tools
