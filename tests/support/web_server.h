#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <thread>

#include "dlfeed/random.h"
#include "io/descriptor.h"
#include "tests/support/files.h"

/// Serves ranges of the files in a folder on loopback, with a thread for each connection. The Python tests have a
/// fuller one; this is for the sanitizers.
class WebServer {
 public:
  explicit WebServer(std::filesystem::path root) : root_(std::move(root)) {
    sockaddr_in address = {.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t length = sizeof(address);
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic, length) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
        getsockname(listener_.get(), generic, &length) != 0)
      throw std::runtime_error("Cannot listen on loopback.");
    url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    accepting_ = std::jthread([this] {
      while (dlfeed::io::Descriptor client{accept(listener_.get(), nullptr, nullptr)})
        serving_.emplace_back([this, socket = clients_.emplace_back(std::move(client)).get()] { serve(socket); });
    });
  }

  ~WebServer() {
    shutdown(listener_.get(), SHUT_RDWR);
    accepting_.join();
    for (const dlfeed::io::Descriptor& client : clients_) shutdown(client.get(), SHUT_RDWR);
  }
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;

  std::string url;
  /// The share of requests for each of four faults: a 500, a 503, a body that is cut, and no answer at all.
  std::atomic<double> share_of_each_fault = 0;
  std::atomic<std::uint64_t> requests = 0;

 private:
  void serve(int client) {
    std::array<char, 4096> request{};
    while (recv(client, (request = {}).data(), request.size() - 1, 0) > 0) {
      const double fault = dlfeed::Rng{++requests}.uniform() / std::max(share_of_each_fault.load(), 1e-12);
      const std::string answer = fault < 1 ? head(500, 0) : fault < 2 ? head(503, 0) : answer_to(request.data());
      const std::size_t sent = fault < 2 || fault >= 4 ? answer.size() : fault < 3 ? answer.size() - 1 : 0;
      send(client, answer.data(), sent, MSG_NOSIGNAL);
      if (sent + 1 == answer.size()) shutdown(client, SHUT_RDWR);
    }
  }

  static std::string head(int status, std::size_t length, const std::string& more = "") {
    return "HTTP/1.1 " + std::to_string(status) + " -\r\nContent-Length: " + std::to_string(length) + "\r\n" + more +
           "\r\n";
  }

  std::string answer_to(const std::string& request) const {
    const std::size_t start = request.find('/') + 1;
    const std::filesystem::path path = root_ / request.substr(start, request.find(' ', start) - start);
    if (!is_regular_file(path)) return head(404, 0);
    const std::size_t range = request.find("bytes=");
    if (range == std::string::npos) return head(200, file_size(path), "ETag: \"1\"\r\n") + read_file(path);
    const std::size_t first = std::stoul(request.substr(range + 6));
    const std::size_t last = std::stoul(request.substr(request.find('-', range) + 1));
    std::string body(last + 1 - first, '\0');
    std::ifstream(path).seekg(static_cast<std::streamoff>(first)).read(body.data(), std::ssize(body));
    return head(206, body.size(),
                "ETag: \"1\"\r\nContent-Range: bytes " + std::to_string(first) + "-" + std::to_string(last) + "/" +
                    std::to_string(file_size(path)) + "\r\n") +
           body;
  }

  std::filesystem::path root_;
  dlfeed::io::Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  std::list<dlfeed::io::Descriptor> clients_;
  std::list<std::jthread> serving_;
  std::jthread accepting_;
};
