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

extern const Format kFormat;

}  // namespace dlfeed::formats::parquet
