#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dlfeed::formats {

/// What the user should hear of a dataset that has opened.
class Warnings {
 public:
  enum class Topic : std::uint8_t {
    kContent,     ///< Something is left out, or may not be what was meant.
    kCorruption,  ///< Samples may have been lost from the file. Verifying the dataset fails.
    kSpeed,       ///< Shuffled reading will be slow.
  };

  struct Entry {
    Topic topic;
    /// The format string, by which the same warning is known in other shards.
    std::string_view wording;
    std::string message;
  };

  template <typename... Args>
  void add(Topic topic, fmt::format_string<Args...> wording, Args&&... args) {
#if FMT_VERSION >= 100000
    const fmt::string_view text = wording.get();
#else
    const fmt::string_view text = wording;
#endif
    entries_.push_back({topic, {text.data(), text.size()}, fmt::format(wording, std::forward<Args>(args)...)});
  }

  /// Adds a warning on the content.
  template <typename... Args>
  void add(fmt::format_string<Args...> wording, Args&&... args) {
    add(Topic::kContent, wording, std::forward<Args>(args)...);
  }

  void add(const Warnings& others) { entries_.insert(entries_.end(), others.entries_.begin(), others.entries_.end()); }

  std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// The warnings of many shards, in few lines. Each is given for the first shard that has it, with the number of others.
struct WarningSummary {
  explicit WarningSummary(std::span<const Warnings* const> shards);

  /// The warnings on the content, including those of corruption.
  std::vector<std::string> content;
  /// The first warning on speed, or empty.
  std::string speed;
};

}  // namespace dlfeed::formats
