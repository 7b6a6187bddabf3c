#include "dlfeed/text_list.h"

#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/fail.h"

namespace dlfeed {

Value text_list(std::span<const std::string_view> items, Scratch& scratch) try {
  nlohmann::json list = nlohmann::json::array();
  for (const std::string_view item : items) list.push_back(item);
  const std::string text = list.dump();
  return Value::text_list(text).copy_to(scratch);
} catch (const nlohmann::json::type_error&) {
  fail<SampleError>("A list of text has an item that is not UTF-8.");
}

std::vector<std::string> items_of_text_list(std::string_view json) try {
  // Nothing deeper is parsed, whatever a corrupt value holds.
  const auto refuse_nesting = [](int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*parsed*/) {
    if (depth > 1) fail<SampleError>("A list of text is corrupt: it holds other lists.");
    return true;
  };
  return nlohmann::json::parse(json, refuse_nesting).get<std::vector<std::string>>();
} catch (const nlohmann::json::exception&) {
  fail<SampleError>("A list of text is corrupt: it is no JSON array of strings.");
}

}  // namespace dlfeed
