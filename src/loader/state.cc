#include "loader/state.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "dlfeed/version.h"

namespace dlfeed::detail {
namespace {

// Keeping the order of members copies them by recursion, which deep nesting would take beyond the stack.
using Json = nlohmann::json;

constexpr std::uint64_t kStateVersion = 1;
// A real state has about 250 bytes.
constexpr std::size_t kMostStateBytes = 65536;

[[noreturn]] void refuse(std::string_view cause) {
  fail<ArgumentError>("This is not the state of a dlfeed loader: {}.", cause);
}

// As text, because many readers of JSON round numbers above 2^53.
std::string to_text(std::uint64_t bits) { return fmt::format("{:x}", bits); }

std::uint64_t bits_in(const Json& json, const char* name) {
  const auto text = json.at(name).get<std::string>();
  std::uint64_t bits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bits, 16);
  if (error != std::errc() || end != text.data() + text.size()) refuse(fmt::format("'{}' is not hexadecimal", name));
  return bits;
}

std::uint64_t number_in(const Json& json, const char* name, std::uint64_t least = 0, int bits = 63) {
  const Json& number = json.at(name);
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() < least || number.get<std::uint64_t>() >> bits != 0) {
    refuse(fmt::format("'{}' is not a whole number in its range", name));
  }
  return number.get<std::uint64_t>();
}

}  // namespace

std::string to_json(const State& state) {
  const samplers::Position& position = state.checkpoint.position;
  nlohmann::ordered_json json = {{"version", kStateVersion},
                                 {"samples", state.samples},
                                 {"dataset", to_text(state.fingerprint)},
                                 {"sampler", state.sampler},
                                 {"seed", to_text(position.seed)},
                                 {"sampler_seed", to_text(position.order_key.seed)},
                                 {"epoch", position.order_key.epoch},
                                 {"epoch_was_set", state.checkpoint.is_epoch_manual},
                                 {"pass", position.pass},
                                 {"place", position.place},
                                 {"world_size", position.order_key.world_size},
                                 {"batch_size", position.order_key.batch_size}};
  if (position.delivered != 0) json["delivered"] = {{"rank", state.rank}, {"indices", to_text(position.delivered)}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

State parse_state(std::string_view text) try {
  if (text.size() > kMostStateBytes)
    refuse(fmt::format("it has {} bytes, and a state has at most {}", text.size(), kMostStateBytes));
  const Json json = Json::parse(text);
  if (const std::uint64_t stored = number_in(json, "version", 1); stored > kStateVersion) {
    fail<ArgumentError>("The state has version {}, and dlfeed {} reads up to version {}. Upgrade dlfeed.", stored,
                        version(), kStateVersion);
  }
  State state = {number_in(json, "samples"), bits_in(json, "dataset"), json.at("sampler").get<std::string>()};
  state.checkpoint.is_epoch_manual = json.at("epoch_was_set").get<bool>();
  state.checkpoint.position = {
      .order_key = {bits_in(json, "sampler_seed"), number_in(json, "epoch"), number_in(json, "world_size", 1, 32),
                    number_in(json, "batch_size", 1, 32)},
      .pass = number_in(json, "pass"),
      .place = number_in(json, "place"),
      .seed = bits_in(json, "seed")};
  if (json.contains("delivered")) {
    state.rank = number_in(json.at("delivered"), "rank");
    state.checkpoint.position.delivered = bits_in(json.at("delivered"), "indices");
  }
  return state;
} catch (const Json::exception& error) {
  refuse(error.what());
}

}  // namespace dlfeed::detail
