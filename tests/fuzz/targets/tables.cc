#include "formats/arrow/format.h"
#include "formats/json_lines/format.h"
#include "formats/parquet/format.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {
namespace {

/// A file of that format, and the choices.
bool reads_table(const formats::Format& format, Bytes input) {
  const auto parts = parts_of(input, 2);
  const std::string_view file = text_of(parts[0]);
  if (!format.recognises({.path = {}, .start = file})) return false;
  const BlindChecksums blind;
  return reads_whole(put_file("tables/table", parts[0]), text_of(parts[1]));
}

}  // namespace

bool parquet(Bytes input) { return reads_table(formats::parquet::kFormat, input); }
bool arrow(Bytes input) { return reads_table(formats::arrow::kFormat, input); }
bool json_lines(Bytes input) { return reads_table(formats::json_lines::kFormat, input); }

}  // namespace dlfeed::fuzz
