#pragma once

#include "core/string_list.h"
#include "dataset/shards.h"
#include "dlfeed/open.h"
#include "formats/arrow/in_memory.h"
#include "formats/warnings.h"

namespace dlfeed {

/// `open`, for a caller that reads every sample once, in order, and deals with the bad ones. A file that is missing is
/// then a bad sample, and there is no warning about the speed of shuffled reading. The folders on the way to
/// `destination` are no classes.
DatasetPtr open_to_convert(const std::vector<std::filesystem::path>& sources, const OpenOptions& options,
                           const std::filesystem::path& destination);

struct Opened {
  DatasetPtr dataset;
  std::vector<Part> parts;
  std::vector<FieldChoice> fields;
  formats::WarningSummary warnings;
};

/// `open`, for a caller that deals with bad samples, and shows the warnings itself.
Opened open_to_inspect(const std::vector<std::filesystem::path>& sources, const OpenOptions& options);

struct WrittenIndex {
  std::string path;
  std::uint64_t samples;
  std::uint64_t bytes;
};

/// Opens each source, and stores its index beside it or in `index_dir`, in place of any that is there.
std::vector<WrittenIndex> write_indexes(const std::vector<std::filesystem::path>& sources, const OpenOptions& options);

/// `from_table`, for a caller that has the record batches.
DatasetPtr open_in_memory(formats::arrow::MemoryTable table, const OpenOptions& options);

/// Images and their labels, as PyTorch's ImageFolder has listed them. Each name is absolute, or relative to `folder`.
DatasetPtr open_files(const std::filesystem::path& folder, StringList names, std::vector<std::int64_t> labels);

/// What a format gets as `Source::image_size`.
formats::ImageSize size_in_header(Bytes file, bool follows_exif, const Limits& limits);

/// COCO's JSON from memory, with its images in `options.root`.
DatasetPtr open_coco_text(std::string_view json, const OpenOptions& options);

}  // namespace dlfeed
