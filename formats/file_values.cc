#include "formats/file_values.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/npy_header.h"

namespace dlfeed::formats {
namespace {

constexpr std::array<std::string_view, 15> kExtensions = {".jpg",  ".jpeg", ".jpe", ".jfif", ".png",
                                                          ".webp", ".avif", ".tif", ".tiff", ".bmp",
                                                          ".gif",  ".ppm",  ".pgm", ".pbm",  ".pnm"};

// Each has a space on both sides.
constexpr std::string_view kExtensionsOfNoPictures =
    " txt text md rst pdf doc docx rtf tex bib html htm log caption cls class label labels lst list names "
    "csv tsv json jsonl xml xmp yaml yml toml ini cfg conf xls xlsx parquet arrow db sqlite cache lock "
    "npy npz mat pt pth pkl pickle h5 hdf5 mdb lmdb v1 dlfeed-index safetensors tfrecord rec idx "
    "tar tgz gz bz2 xz zst zip 7z rar md5 sha1 sha256 dvc py pyc ipynb sh bat m wav mp3 flac ";

}  // namespace

bool is_image_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos && std::ranges::count(kExtensions, ascii_lower(name.substr(dot))) != 0;
}

bool may_be_unknown_picture(std::string_view name) {
  if (is_image_name(name) || name.starts_with('.')) return false;
  const std::size_t dot = name.rfind('.');
  // Names such as README and LICENSE.
  if (dot == std::string_view::npos)
    return name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != std::string_view::npos && name != "Makefile";
  return kExtensionsOfNoPictures.find(fmt::format(" {} ", ascii_lower(name.substr(dot + 1)))) == std::string_view::npos;
}

std::string image_extensions() { return quoted_list(kExtensions, std::identity()); }

Field field_of_arrays(const std::string& name, std::size_t tried,
                      const std::function<Bytes(std::size_t, Scratch&)>& read, bool sizes_differ) {
  std::vector<Field> seen;
  Scratch scratch;
  for (std::size_t i = 0; i < tried; ++i, scratch.reset()) {
    try {
      seen.push_back(field_of(name, value_of_npy_file(read(i, scratch), scratch)));
    } catch (const SampleError&) {
      if (seen.empty() && i + 1 == tried) throw;
    }
  }
  const auto votes = [&](const Field& type) {
    return std::ranges::count_if(seen, [&](const Field& other) { return same_type(type, other); });
  };
  Field field = std::ranges::max(seen, {}, votes);
  if (sizes_differ || std::ranges::count(seen, field) != votes(field)) {
    for (std::size_t axis = 0; axis < field.shape.size(); ++axis) field.shape[axis] = kVaries;
  }
  return field;
}

Value value_of_file(const Field& field, Bytes file, Scratch& scratch) {
  if (field.kind != Kind::kArray) return string_value(field.kind, file);
  const Value value = value_of_npy_file(file, scratch);
  if (!holds(field, value))
    fail<SampleError>("Its '{}' is {}, and that of other samples {}.", field.name, type_of(value), type_of(field));
  return value;
}

}  // namespace dlfeed::formats
