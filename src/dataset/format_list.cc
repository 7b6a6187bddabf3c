#include "dataset/format_list.h"

#include <array>
#include <vector>

#include "core/fail.h"
#include "formats/archive/format.h"
#include "formats/arrow/format.h"
#include "formats/detection/format.h"
#include "formats/folder/format.h"
#include "formats/hdf5/format.h"
#include "formats/json_lines/format.h"
#include "formats/lmdb/format.h"
#include "formats/manifest/format.h"
#include "formats/numpy/format.h"
#include "formats/parquet/format.h"
#include "formats/tokens/format.h"
#include "formats/zarr/format.h"

namespace dlfeed {
namespace {

// The first to recognise a path gets it. Tokens can look like anything. Any folder can pass for a folder of images, and
// any text for a manifest; `.npz` is a zip file, and a tar can have an HDF5 file just where one would follow a user
// block.
const std::array kFormats = {
    &formats::tokens::kRawFormat,  &formats::tokens::kMegatronFormat, &formats::lmdb::kFormat,
    &formats::zarr::kFormat,       &formats::detection::kYoloFormat,  &formats::folder::kFormat,
    &formats::numpy::kFormat,      &formats::archive::kFormat,        &formats::parquet::kFormat,
    &formats::arrow::kFormat,      &formats::hdf5::kFormat,           &formats::detection::kCocoFormat,
    &formats::json_lines::kFormat, &formats::manifest::kFormat};

}  // namespace

const formats::Format& format_of(const formats::Source& source) {
  for (const formats::Format* format : kFormats) {
    if (format->recognises(source)) return *format;
  }
  if (source.file && source.file->size() == 0) fail("{} is not a dataset: it is empty.", source.name);
  fail("{} is not a dataset that dlfeed knows, or its start is corrupt. The formats are {}.", source.name,
       quoted_list(kFormats, [](const formats::Format* format) { return format->name; }));
}

const formats::Format& format_for_destination(const std::filesystem::path& path) {
  if (io::is_url(path.native()))
    fail<ArgumentError>("A dataset can be written only to a local folder. Upload it from there.");
  std::vector<std::string_view> extensions;
  for (const formats::Format* format : kFormats) {
    if (format->create == nullptr) continue;
    if ((path / "").parent_path().extension() == format->extension) return *format;
    extensions.push_back(format->extension);
  }
  fail<ArgumentError>("The name of {} must say what to write, by ending in {}.", path.string(),
                      quoted_list(extensions, std::identity()));
}

bool is_our_dataset(FileSystemPtr file_system, const std::filesystem::path& path) {
  formats::Source source = {.path = path, .file_system = std::move(file_system)};
  const std::string start = source.open_file();
  source.start = start;
  const std::filesystem::path name = (path / "").parent_path().filename();
  const formats::Format& format = format_for_destination(name);
  return format.recognises(source) && format.is_ours(source);
}

}  // namespace dlfeed
