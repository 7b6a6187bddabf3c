#include "core/terminal.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"

namespace dlfeed {

std::string one_line(std::string_view text) {
  std::string line;
  for (const char letter : printable(text)) line.append(letter == '\n' ? "\\x0a" : std::string(1, letter));
  return line;
}

std::string wrapped(std::string_view text, std::size_t columns, std::string_view bullet) {
  const std::size_t room = std::max(columns, bullet.size() + 20) - bullet.size() - 1;
  std::string lines(bullet);
  while (text.size() > room) {
    const std::size_t space = std::min(text.rfind(' ', room), text.find(' ', room));
    if (space == std::string_view::npos) break;
    lines.append(text.substr(0, space)).append("\n").append(bullet.size(), ' ');
    text.remove_prefix(space + 1);
  }
  return lines.append(text).append("\n");
}

std::string bar(double share, std::size_t columns) {
  std::string blocks;
  for (long left = std::max(std::lround(share * static_cast<double>(columns)), share > 0 ? 1L : 0L); left > 0; --left)
    blocks += "■";
  return blocks;
}

std::size_t columns_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace dlfeed
