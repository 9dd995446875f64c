#include "client/cli/private_holder.h"

#include <unistd.h>

#include <iostream>
#include <string>
#include <string_view>

#include "base/process.h"
#include "client/private_server.h"

namespace tomoseg {

void HoldPrivateServer() {
  PrivateServer server(UserDataFolder() / "private");
  constexpr std::string_view kSelf = "self";
  std::string address = server.Address();
  address.replace(address.find(kSelf), kSelf.size(), std::to_string(getpid()));
  // Reading flushes the output.
  for (std::string line; std::cout << address << '\n' && std::getline(std::cin, line);) {
    if (line != "revive") return;
    server.Revive();
  }
}

}  // namespace tomoseg
