#include "dlfeed/open.h"

#include "core/fail.h"
#include "dataset/concat.h"
#include "dataset/field_view.h"
#include "dataset/format_list.h"
#include "dataset/sources.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

DatasetPtr open_one(const fs::path& path, const OpenOptions& options) {
  DatasetPtr dataset;
  try {
    const formats::Source source = {fs::absolute(path), path.string(), options.limits};
    dataset = format_of(source).open(source);
  } catch (const fs::filesystem_error& error) {
    fail<IoError>("Cannot open {}: {}.", path.string(), error.code().message());
  }
  if (dataset->schema().fields.empty()) return dataset;
  try {
    return choose_fields(dataset, options.fields.empty() ? default_fields(dataset->schema()) : options.fields);
  } catch (const ArgumentError& error) {
    fail<ArgumentError>("{}: {}", path.string(), error.what());
  }
}

}  // namespace

DatasetPtr open(const fs::path& source, const OpenOptions& options) { return open(std::vector{source}, options); }

DatasetPtr open(const std::vector<fs::path>& sources, const OpenOptions& options) {
  std::vector<DatasetPtr> shards;
  std::vector<std::string> names;
  for (const fs::path& path : expand_sources(sources)) {
    shards.push_back(open_one(path, options));
    names.push_back(path);
  }
  return concat(std::move(shards), names);
}

}  // namespace dlfeed
