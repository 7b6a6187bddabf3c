// Enough of S3 to read from, with a delay before each answer: slow-store FOLDER DELAY_MS
//
// It shares the CPUs with the loader, so it does as little as it can: it checks no signature, and sends with
// `sendfile`. It listens on loopback, prints its port, and answers each line of input with its requests, bytes and CPU
// seconds.

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>
#include <span>
#include <thread>

#include "core/text.h"
#include "dlfeed/random.h"
#include "io/descriptor.h"
#include "io/remote/percent_encoding.h"
#include "io/url.h"

namespace {

namespace fs = std::filesystem;
using dlfeed::io::Descriptor;
using Client = std::shared_ptr<Descriptor>;

/// One request in a hundred takes ten times as long. The others vary by a fifth.
constexpr double kTailShare = 0.01;
constexpr double kTailFactor = 10;
constexpr std::size_t kKeysInPage = 1000;
constexpr std::chrono::milliseconds kTick{1};
/// A larger body may not fit into the socket's buffer, and so gets a thread of its own.
constexpr std::uint64_t kLargestSentAtOnce = 512 << 10;

struct Store {
  fs::path root;
  std::chrono::duration<double, std::milli> delay;
  /// Each file's size, by its bucket and key.
  std::map<std::string, std::uint64_t> objects{};
  std::atomic<std::uint64_t> requests = 0;
  std::atomic<std::uint64_t> bytes = 0;
};

std::string listing(const Store& store, std::string bucket, std::map<std::string, std::string> query) {
  if (!bucket.ends_with('/')) bucket += '/';
  const std::string prefix = bucket + query["prefix"];
  const std::string after = bucket + std::max(query["continuation-token"], query["start-after"]);
  std::string xml;
  std::string last;
  auto object = store.objects.upper_bound(std::max(after, prefix));
  const auto has_more = [&] { return object != store.objects.end() && object->first.starts_with(prefix); };
  for (std::size_t count = 0; count < kKeysInPage && has_more(); ++count) {
    const std::size_t slash = query["delimiter"].empty() ? std::string::npos : object->first.find('/', prefix.size());
    const std::string key = object->first.substr(0, slash).substr(bucket.size());
    xml += slash != std::string::npos ? fmt::format("<CommonPrefixes><Prefix>{}/</Prefix></CommonPrefixes>", key)
                                      : fmt::format(
                                            "<Contents><Key>{0}</Key><Size>{1}</Size><ETag>\"{1}\"</ETag><LastModified>"
                                            "2026-01-01T00:00:00.000Z</LastModified></Contents>",
                                            key, object->second);
    last = slash != std::string::npos ? key + "/~" : key;
    object = store.objects.upper_bound(bucket + last);
  }
  return fmt::format("<ListBucketResult><IsTruncated>{}</IsTruncated>{}{}</ListBucketResult>", has_more(),
                     has_more() ? fmt::format("<NextContinuationToken>{}</NextContinuationToken>", last) : "", xml);
}

void send_text(const Client& client, int status, const std::string& body, bool is_head) {
  const std::string all =
      fmt::format("HTTP/1.1 {} -\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), is_head ? "" : body);
  send(client->get(), all.data(), all.size(), 0);
}

void send_object(Store& store, const Client& client, const std::string& name, std::string_view range, bool is_head) {
  const std::uint64_t size = store.objects.at(name);
  const std::vector<std::string_view> ends = dlfeed::split(range, "-");
  const std::uint64_t first = ends.empty() ? 0 : dlfeed::parse_number(ends[0]).value_or(0);
  const std::uint64_t end = std::min(ends.empty() ? size : dlfeed::parse_number(ends[1]).value_or(size) + 1, size);
  const std::string head = fmt::format(
      "HTTP/1.1 {} -\r\nContent-Length: {}\r\nETag: \"{}\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n{}\r\n",
      ends.empty() ? 200 : 206, end - first, size,
      ends.empty() ? "" : fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, end - 1, size));
  send(client->get(), head.data(), head.size(), is_head ? 0 : MSG_MORE);
  if (is_head) return;
  const auto send_body = [&store, client, name, first, end] {
    const Descriptor file(open((store.root / name).c_str(), O_RDONLY));
    for (auto at = static_cast<off_t>(first); static_cast<std::uint64_t>(at) < end;) {
      const ssize_t count = sendfile(client->get(), file.get(), &at, end - static_cast<std::uint64_t>(at));
      if (count <= 0) return;
      store.bytes += static_cast<std::uint64_t>(count);
    }
  };
  end - first <= kLargestSentAtOnce ? send_body() : std::thread(send_body).detach();
}

void answer(Store& store, const Client& client, const std::string& request) {
  const bool is_head = request.starts_with("HEAD");
  const std::size_t start = request.find(" /") + 2;
  const std::string target = request.substr(start, request.find(' ', start) - start);
  const std::vector<std::string_view> parts = dlfeed::split(target, "?&");
  const std::string name = dlfeed::io::percent_decoded(parts.at(0));
  std::map<std::string, std::string> query;
  for (const std::string_view part : std::span(parts).subspan(1))
    query[std::string(part.substr(0, part.find('=')))] = dlfeed::io::percent_decoded(part.substr(part.find('=') + 1));
  if (query.contains("list-type")) return send_text(client, 200, listing(store, name, query), is_head);
  if (!store.objects.contains(name)) return send_text(client, 404, "<Error><Code>NoSuchKey</Code></Error>", is_head);

  constexpr std::string_view kRange = "ange: bytes=";
  const std::size_t header = request.find(kRange);
  const std::string_view rest =
      header == std::string::npos ? "" : std::string_view(request).substr(header + kRange.size());
  send_object(store, client, name, rest.substr(0, rest.find('\r')), is_head);
}

/// One thread takes all requests and answers those that are due, once in each tick.
void serve(Store& store, int listener) {
  using Clock = std::chrono::steady_clock;
  const Descriptor epoll(epoll_create1(0));
  std::map<int, std::pair<Client, std::string>> clients;
  std::multimap<Clock::time_point, std::pair<Client, std::string>> due;
  std::array<epoll_event, 512> events{};
  std::array<char, 8192> piece{};
  for (;; std::this_thread::sleep_for(kTick)) {
    for (int client = 0; (client = accept(listener, nullptr, nullptr)) >= 0;) {
      epoll_event event = {.events = EPOLLIN, .data = {.fd = client}};
      epoll_ctl(epoll.get(), EPOLL_CTL_ADD, client, &event);
      clients[client] = {std::make_shared<Descriptor>(client), ""};
    }
    const int count = epoll_wait(epoll.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      auto& [client, request] = clients.at(event.data.fd);
      const ssize_t bytes = recv(client->get(), piece.data(), piece.size(), 0);
      if (bytes <= 0) {
        // It has given a straggler up, and gets nothing more.
        shutdown(client->get(), SHUT_RDWR);
        epoll_ctl(epoll.get(), EPOLL_CTL_DEL, client->get(), nullptr);
        clients.erase(event.data.fd);
      } else if (request.append(piece.data(), static_cast<std::size_t>(bytes)).ends_with("\r\n\r\n")) {
        dlfeed::Rng rng{++store.requests};
        const auto delay = store.delay * (rng.chance(kTailShare) ? kTailFactor : rng.uniform(0.8, 1.2));
        due.insert({Clock::now() + std::chrono::ceil<Clock::duration>(delay), {client, std::exchange(request, "")}});
      }
    }
    for (; !due.empty() && due.begin()->first <= Clock::now(); due.erase(due.begin()))
      answer(store, due.begin()->second.first, due.begin()->second.second);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static Store store = {argv[1], std::chrono::duration<double, std::milli>(std::stod(argv[2]))};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(store.root)) {
    if (entry.is_regular_file()) store.objects[entry.path().lexically_relative(store.root)] = entry.file_size();
  }
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const int on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  sockaddr_in address = {.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t length = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, length) != 0 || listen(listener, SOMAXCONN) != 0) return 1;
  getsockname(listener, generic, &length);
  std::thread(serve, std::ref(store), listener).detach();

  std::cout << ntohs(address.sin_port) << std::endl;
  for (std::string line; std::getline(std::cin, line);)
    std::cout << store.requests << ' ' << store.bytes << ' ' << static_cast<double>(std::clock()) / CLOCKS_PER_SEC
              << std::endl;
  std::_Exit(0);
}
