#include "client/credentials.h"

#include <gtest/gtest.h>

namespace tomoseg {
namespace {

TEST(Credentials, ATokenGoesInPlainOnlyToWhatIsSurelyThisMachine) {
  const Credentials credentials{.token = "0123456789abcdef"};
  for (const char* address : {"localhost:1", "127.0.0.1:1", "127.8.0.2:1", "[::1]:1", "unix:/a"}) {
    EXPECT_FALSE(credentials.UsesTls(address)) << address;
  }
  for (const char* address :
       {"scans.example:1", "192.0.2.1:1", "127.0.0.1.example:1", "0.0.0.0:1", "localhost.example:1",
        "[2001:db8::1]:1", "dns:///scans.example:1", "ipv4:192.0.2.1:1,127.0.0.1:1"}) {
    EXPECT_TRUE(credentials.UsesTls(address)) << address;
    EXPECT_FALSE(Credentials().UsesTls(address)) << address;
  }
}

TEST(Credentials, InsecureDoesNotUndoTlsThatWasAskedFor) {
  EXPECT_TRUE((Credentials{.tls_ca = "ca.pem", .insecure = true}).UsesTls("localhost:1"));
  EXPECT_FALSE((Credentials{.token_file = "token", .insecure = true}).UsesTls("scans.example:1"));
}

}  // namespace
}  // namespace tomoseg
