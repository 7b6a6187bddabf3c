#pragma once

#include <optional>
#include <string>
#include <string_view>

/// What the usual names of columns mean. But for `plain_name`, these take a name that it has made.
namespace dlfeed::formats::manifest {

/// In lower case, with `_` between words.
std::string plain_name(std::string_view header);

/// All its words are common in headers, as in "file_name", so a row that has it is no sample.
bool is_common_name(std::string_view name);

/// Such as "path", "filename" or "image_id".
bool names_files(std::string_view name);
/// Such as "mask" or "depth_path": files that are not the sample's main image.
bool names_annotations(std::string_view name);

/// Empty unless it is a name for the label. Where a header has several, the lowest rank wins.
std::optional<std::size_t> label_rank(std::string_view name);
/// Such as "class", but not "target", whose values may be measurements.
bool names_classes(std::string_view name);
/// Such as "labels" or "tags".
bool names_lists(std::string_view name);

/// Such as "caption". Its cells are text also where they look like numbers.
bool names_text(std::string_view name);
/// Such as "id" or "user_id".
bool names_ids(std::string_view name);
/// Such as "index", a caption or a split: it is no label even where nothing else could be.
bool names_no_label(std::string_view name);

/// Such as "", "NA" or "null".
bool is_missing_value(std::string_view cell);

}  // namespace dlfeed::formats::manifest
