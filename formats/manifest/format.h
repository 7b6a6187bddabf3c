#pragma once

#include "formats/format.h"

/// A manifest is a table in text, one of whose columns lists files. Opening one goes through these parts:
///
///     text      bytes to UTF-8                        cells     all rows, column by column, still as text
///     rows      text to rows of cells                 names     which column is which field
///     dialect   the separator, by the first rows      columns   each field's values
///     header    where the samples begin
namespace dlfeed::formats::manifest {

extern const Format kFormat;

}  // namespace dlfeed::formats::manifest
