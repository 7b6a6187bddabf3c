#include "tools/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/terminal.h"

namespace dlfeed::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kBarInterval = 100ms;
constexpr std::chrono::milliseconds kLogInterval = 10s;

}  // namespace

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_(on_terminal_ ? start_ : start_ + kLogInterval) {}

ProgressBar::~ProgressBar() {
  if (has_drawn_) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (done == 0 || !is_due()) return;
  const double share = static_cast<double>(done) / static_cast<double>(total);
  const auto left = static_cast<std::uint64_t>(seconds() * (1 - share) / share);
  const std::string text = fmt::format("{:3.0f}%  {}/{} samples  {:.0f}/s  {}:{:02} left", 100 * share, done, total,
                                       static_cast<double>(done) / seconds(), left / 60, left % 60);

  draw(share, text);
}

void ProgressBar::show(double share, std::string_view text) {
  if (is_due()) draw(share, fmt::format("{:3.0f}%  {}", 100 * share, text));
}

void ProgressBar::draw(double share, const std::string& text) {
  constexpr std::size_t kBarWidth = 24;
  const auto filled = static_cast<std::size_t>(share * kBarWidth);
  draw(on_terminal_ ? fmt::format("[{:{}}] {}", std::string(filled, '#'), kBarWidth, text) : text);
}

void ProgressBar::show(std::string_view text) {
  if (is_due()) draw(std::string(text));
}

bool ProgressBar::is_due() {
  if (Clock::now() < next_) return false;
  next_ = Clock::now() + (on_terminal_ ? kBarInterval : kLogInterval);
  return true;
}

void ProgressBar::draw(const std::string& line) {
  if (!on_terminal_) return fmt::print(stderr, "{}\n", line);
  // A line that wraps could not be drawn over.
  fmt::print(stderr, "\r{}\033[K", line.substr(0, columns_of(STDERR_FILENO) - 1));
  has_drawn_ = true;
}

}  // namespace dlfeed::tools
