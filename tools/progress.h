#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace dlfeed::tools {

/// Shows progress on standard error: as a bar on a terminal, and as a line now and then in a log.
class ProgressBar {
 public:
  ProgressBar();
  /// Wipes the bar.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Cheap enough to call for every sample.
  void update(std::uint64_t done, std::uint64_t total);

  void show(double share, std::string_view text);
  /// For work whose end is not known.
  void show(std::string_view text);
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_due();
  void draw(double share, const std::string& text);
  void draw(const std::string& line);

  bool on_terminal_;
  bool has_drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace dlfeed::tools
