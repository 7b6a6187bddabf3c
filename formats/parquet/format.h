#pragma once

#include "formats/format.h"

/// A Parquet file is row groups, each with a chunk of pages for every column, and a footer that lists them. Reading a
/// cell goes through these parts:
///
///     metadata         the footer and the pages' headers      values         a page's encoded values
///     leaves           the schema as columns                  assembly       levels and values to cells
///     page_directory   which page holds a row                 column         all that, with the cache
///     page_reader      a page's bytes and levels              number_rows    many columns of numbers at once
namespace dlfeed::formats::parquet {

inline constexpr std::string_view kMagic = "PAR1";
inline constexpr std::string_view kMagicOfEncrypted = "PARE";

extern const Format kFormat;

/// What `kFormat` opens with. It is apart from that, because a build may leave it out.
StoredPtr open_reader(const Source& source);

}  // namespace dlfeed::formats::parquet
