#include "server/jobs/supervisor_link.h"

#include <poll.h>
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "server/jobs/worker_link.h"
#include "server/store/database.h"

namespace tomoseg {

void TellSupervisor(const Event& event) {
  send(kLinkDescriptor, &event, sizeof(event), MSG_NOSIGNAL);
}

bool AwaitRing() {
  pollfd wait{kLinkDescriptor, POLLIN | POLLRDHUP};
  poll(&wait, 1, 2000);
  char ring = 0;
  while (recv(kLinkDescriptor, &ring, 1, MSG_DONTWAIT) > 0) {
  }
  return (wait.revents & ~POLLIN) == 0;
}

void StopListening() { shutdown(kLinkDescriptor, SHUT_RD); }

void StartPulse(std::function<Event()> pulse) {
  std::thread([pulse = std::move(pulse)] {
    try {
      for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) TellSupervisor(pulse());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "a worker's device has failed: %s\n", error.what());
      std::_Exit(EXIT_FAILURE);
    }
  }).detach();
}

std::string InheritedDatabaseUrl() {
  const char* url = std::getenv(kDatabaseVariable);
  return url != nullptr ? url : "";
}

}  // namespace tomoseg
