// Copies SFTP requests from standard input to standard output, each after a delay. The replies do not pass through
// here, so the delay costs next to no CPU. With a bandwidth, each read also waits for the time that its reply takes.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <iostream>
#include <string>

#include "core/bytes.h"

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

struct Request {
  Clock::time_point due;
  std::string packet;
};

std::uint32_t number_at(std::string_view packet, std::size_t offset) {
  return dlfeed::load_big_endian<std::uint32_t>(dlfeed::bytes_of(packet), offset);
}

/// A packet is its length and its type; that of a read ends with the number of bytes.
std::uint32_t bytes_asked_for(std::string_view packet) {
  constexpr char kRead = 5;
  return packet[4] == kRead ? number_at(packet, packet.size() - 4) : 0;
}

bool send_due(std::deque<Request>& waiting) {
  std::string due;
  for (; !waiting.empty() && waiting.front().due <= Clock::now(); waiting.pop_front()) due += waiting.front().packet;
  return due.empty() || write(STDOUT_FILENO, due.data(), due.size()) == std::ssize(due);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: delay-requests MILLISECONDS MEGABYTES_A_SECOND, where 0 is no limit\n";
    return 2;
  }
  const nanoseconds delay(static_cast<std::int64_t>(std::stod(argv[1]) * 1e6));
  const double nanoseconds_a_byte = std::stod(argv[2]) == 0 ? 0 : 1e3 / std::stod(argv[2]);
  std::deque<Request> waiting;
  std::string unread;
  std::string buffer(65536, '\0');
  Clock::time_point last_due;
  while (send_due(waiting)) {
    const nanoseconds wait =
        waiting.empty() ? std::chrono::hours(1) : std::max(waiting.front().due - Clock::now(), nanoseconds(0));
    const timespec timeout = {wait.count() / 1'000'000'000, wait.count() % 1'000'000'000};
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (ppoll(&input, 1, &timeout, nullptr) <= 0) continue;
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0) break;
    unread.append(buffer, 0, count);
    while (unread.size() >= 4 && unread.size() - 4 >= number_at(unread, 0)) {
      std::string packet = unread.substr(0, 4 + number_at(unread, 0));
      unread.erase(0, packet.size());
      last_due = std::max(Clock::now() + delay, last_due) +
                 nanoseconds(static_cast<std::int64_t>(bytes_asked_for(packet) * nanoseconds_a_byte));
      waiting.push_back({last_due, std::move(packet)});
    }
  }
}
