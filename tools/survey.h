#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "dataset/open.h"
#include "tools/cell_tally.h"

namespace dlfeed::tools {

struct FieldSurvey {
  Field field;
  /// Chunks and filters, where the format has them.
  std::string storage{};
  /// The field's sizes in the samples that were looked at. An image's bytes are its file's.
  std::optional<Range> bytes{};
  std::optional<Range> width{};
  std::optional<Range> height{};
  /// Of a field of small values, in the samples that were counted. Of any other, in those that were measured.
  CellTally cells{};
};

struct ClassCount {
  std::int64_t label;
  std::string name;
  std::uint64_t samples;
};

/// What can be told of a dataset without reading all of it.
struct Survey {
  std::string format;
  std::size_t shards;
  std::uint64_t samples;
  std::vector<FieldSurvey> fields{};
  std::uint64_t samples_measured = 0;
  /// The number of samples with each label. Empty where `label` is no whole number.
  std::vector<ClassCount> classes{};
  std::uint64_t samples_counted = 0;
  std::vector<std::string> warnings{};
};

Survey survey(const Opened& opened);

/// The name of the class, or the number or text itself. Empty for a value that is no label.
std::string label_text(const Value& label, const Schema& schema);

}  // namespace dlfeed::tools
