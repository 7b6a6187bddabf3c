// Preloaded into mpirun, which listens on every interface whatever it is told. Here it gets the loopback address
// instead.

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int bind(int socket, const sockaddr* address, socklen_t length) noexcept {
  union {
    sockaddr_storage any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } narrowed{};
  std::memcpy(&narrowed, address, std::min<std::size_t>(length, sizeof(narrowed)));
  if (address->sa_family == AF_INET) narrowed.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (address->sa_family == AF_INET6) narrowed.v6.sin6_addr = in6addr_loopback;
  return static_cast<int>(syscall(SYS_bind, socket, &narrowed, length));
}
