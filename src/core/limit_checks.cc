#include "core/limit_checks.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace dlfeed {
namespace {

struct NamedLimit {
  std::string_view name;
  std::uint64_t Limits::*member;
};

constexpr std::array<NamedLimit, 6> kLimits = {{
    {"pixels", &Limits::pixels},
    {"sample_bytes", &Limits::sample_bytes},
    {"scans", &Limits::scans},
    {"fields", &Limits::fields},
    {"depth", &Limits::depth},
    {"line_bytes", &Limits::line_bytes},
}};

}  // namespace

void Limits::set(std::string_view name, std::uint64_t value) {
  const auto* limit = std::ranges::find(kLimits, name, &NamedLimit::name);
  if (limit == kLimits.end()) {
    fail<ArgumentError>("There is no limit '{}'. The limits are {}.", name,
                        quoted_list(kLimits, [](const NamedLimit& each) { return each.name; }));
  }
  this->*limit->member = value;
}

std::string over_limit(std::string_view name, std::uint64_t limit) {
  return fmt::format(R"(more than the limit `{0}` of {1}. Raise it with limits={{"{0}": N}} or --limit {0}=N.)", name,
                     limit);
}

void check_sample_bytes(std::uint64_t bytes, const Limits& limits) {
  if (bytes > limits.sample_bytes) {
    fail<SampleError>("It has {} bytes, {}", bytes, over_limit("sample_bytes", limits.sample_bytes));
  }
}

void check_opening_bytes(std::string_view what, std::uint64_t bytes, const Limits& limits) {
  constexpr std::uint64_t kAlwaysAllowed = std::uint64_t{64} << 20;
  if (bytes > std::max(limits.sample_bytes, kAlwaysAllowed)) {
    fail<SampleError>("{} would take {} bytes, {}", what, bytes, over_limit("sample_bytes", limits.sample_bytes));
  }
}

Limits widest(const Limits& a, const Limits& b) {
  Limits result;
  for (const NamedLimit& limit : kLimits) result.*limit.member = std::max(a.*limit.member, b.*limit.member);
  return result;
}

}  // namespace dlfeed
