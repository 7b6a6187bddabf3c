#include "formats/archive_member.h"

#include <algorithm>
#include <filesystem>

namespace dlfeed::formats {
namespace {

std::string normal(const std::filesystem::path& name) { return name.lexically_normal(); }

}  // namespace

void Contents::add(std::string name, const Member& member) {
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '/' && b == '/'; }), name.end());
  names.push_back(name);
  members.push_back(member);
}

std::vector<std::string> Contents::follow_links() {
  constexpr int kLongestChain = 40;
  if (links.empty()) return {};
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < members.size(); ++i) by_name[normal(names[i])] = i;
  const auto find_file = [&](std::size_t member) -> std::optional<std::size_t> {
    for (int step = 0; step < kLongestChain && links.contains(member); ++step) {
      const auto target = by_name.find(normal(links.at(member)));
      if (target == by_name.end()) return std::nullopt;
      member = target->second;
    }
    return links.contains(member) ? std::nullopt : std::optional(member);
  };

  Contents followed;
  std::vector<std::string> broken;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const std::optional<std::size_t> file = find_file(i)) {
      followed.add(std::string(names[i]), members[*file]);
    } else {
      broken.emplace_back(names[i]);
    }
  }
  *this = std::move(followed);
  return broken;
}

std::string target_from_root(const std::string& link, const std::string& target) {
  return std::filesystem::path(link).parent_path() / target;
}

}  // namespace dlfeed::formats
