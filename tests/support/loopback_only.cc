// Preloaded into peers that cannot be told where to listen, such as Orthanc 1.10, so that they
// listen on loopback and not on every address.

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): It takes the place of the C library's.
extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  sockaddr_in narrowed{};
  if (address->sa_family == AF_INET) {
    narrowed = *reinterpret_cast<const sockaddr_in*>(address);
    if (narrowed.sin_addr.s_addr == INADDR_ANY) narrowed.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = reinterpret_cast<const sockaddr*>(&narrowed);
  }
  return static_cast<int>(syscall(SYS_bind, socket, address, size));
}
