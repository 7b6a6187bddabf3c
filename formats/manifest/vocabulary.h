#pragma once

#include <optional>
#include <string>
#include <string_view>

/// What the usual names of columns mean. All functions but `plain_name` take a result of `plain_name`.
namespace dlfeed::formats::manifest {

/// The header in lower case, with `_` between words.
std::string plain_name(std::string_view header);

/// Whether all its words are common in headers, as in "file_name", so that a row that has it is no sample.
bool is_common_name(std::string_view name);

/// Whether it names a column of files, such as "path", "filename" or "image_id".
bool names_files(std::string_view name);
/// Whether it names files that are not the sample's main image, such as "mask" or "depth_path".
bool names_annotations(std::string_view name);

/// Empty unless it is a name for the label. Where a header has several, the lowest rank wins.
std::optional<std::size_t> label_rank(std::string_view name);
/// Whether it names classes, as "class" does. "target" does not, because its values may be measurements.
bool names_classes(std::string_view name);
/// Whether it names several labels a sample, such as "labels" or "tags".
bool names_lists(std::string_view name);

/// Whether it names text, such as "caption". Its cells are text also where they look like numbers.
bool names_text(std::string_view name);
/// Whether it names ids, such as "id" or "user_id".
bool names_ids(std::string_view name);
/// Whether it names what is never the label, such as "index", a caption or a split.
bool names_no_label(std::string_view name);

/// Whether the cell stands for a missing value, such as "", "NA" or "null".
bool is_missing_value(std::string_view cell);

}  // namespace dlfeed::formats::manifest
