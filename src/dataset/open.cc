#include "dlfeed/open.h"

#include "core/fail.h"
#include "dataset/concat.h"
#include "dataset/field_view.h"
#include "dataset/format_list.h"
#include "dataset/shards.h"
#include "dataset/sources.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

Part open_part(const fs::path& path, const Limits& limits) try {
  const formats::Source source = {fs::absolute(path), path.string(), limits};
  return {path, format_of(source).open(source)};
} catch (const fs::filesystem_error& error) {
  fail<IoError>("Cannot open {}: {}.", path.string(), error.code().message());
}

DatasetPtr with_fields(const Part& part, const std::vector<FieldChoice>& fields) try {
  if (part.dataset->schema().fields.empty()) return part.dataset;
  return choose_fields(part.dataset, fields.empty() ? default_fields(part.dataset->schema()) : fields);
} catch (const ArgumentError& error) {
  fail<ArgumentError>("{}: {}", part.path.string(), error.what());
}

}  // namespace

DatasetPtr open(const fs::path& source, const OpenOptions& options) { return open(std::vector{source}, options); }

DatasetPtr open(const std::vector<fs::path>& sources, const OpenOptions& options) {
  std::vector<Part> parts;
  for (const fs::path& path : expand_sources(sources)) {
    const std::vector<fs::path> shards = shards_in(path);
    if (shards.empty()) parts.push_back(open_part(path, options.limits));
    for (const fs::path& shard : shards) parts.push_back(open_part(shard, options.limits));
  }

  std::vector<DatasetPtr> datasets;
  std::vector<std::string> names;
  for (const Part& part : gather_shards(parts)) {
    datasets.push_back(with_fields(part, options.fields));
    names.push_back(part.path);
  }
  return concat(std::move(datasets), names);
}

}  // namespace dlfeed
