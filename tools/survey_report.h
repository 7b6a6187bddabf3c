#pragma once

#include <nlohmann/json_fwd.hpp>

#include "dlfeed/verify.h"
#include "tools/survey.h"

namespace dlfeed::tools {

std::string as_text(const Survey& survey, std::string_view title, std::size_t columns);
std::string as_text(const std::vector<Problem>& problems, std::uint64_t samples, std::size_t columns);

nlohmann::ordered_json as_json(const Survey& survey, const std::optional<std::vector<Problem>>& problems);

}  // namespace dlfeed::tools
