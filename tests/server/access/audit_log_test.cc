#include "server/store/audit_log.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/support/data.h"

namespace tomoseg {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::MatchesRegex;

class AuditLogTest : public testing::Test {
 protected:
  std::vector<std::string> Lines() {
    std::vector<std::string> lines;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);) lines.push_back(line);
    }
    return lines;
  }

  TemporaryFolder folder_;
  AuditLog log_{folder_.path()};
};

TEST_F(AuditLogTest, ANameCannotForgeAFieldOrALine) {
  log_.Record({.who = "a\",\"who\":\"b\n\xFF", .action = "list"});
  EXPECT_THAT(Lines(),
              ElementsAre(EndsWith(R"(Z","who":"a\",\"who\":\"b\n\ufffd","action":"list"})")));
}

TEST_F(AuditLogTest, WritersDoNotMixTheirLines) {
  {
    std::array<std::jthread, 4> writers;
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        const AuditLog own(folder_.path());
        for (int i = 0; i < 50; ++i) own.Record({.who = std::string(5000, 'a'), .action = "list"});
      });
    }
  }
  EXPECT_EQ(Lines().size(), 200);
  EXPECT_THAT(Lines(),
              Each(MatchesRegex(R"(\{"time":"[-0-9T:.]+Z","who":"a+","action":"list"\})")));
}

TEST_F(AuditLogTest, ALineThatDoesNotFitLeavesTheNextReadable) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{20, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  log_.Record({.who = "ann", .action = "delete"});
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  log_.Record({.who = "bob", .action = "list"});
  EXPECT_THAT(Lines(),
              ElementsAre(MatchesRegex(R"( *\{"time":"[^"]+","who":"bob","action":"list"\})")));
}

TEST_F(AuditLogTest, OnlyOldFilesAreTrimmed) {
  std::ofstream(folder_ / "old.jsonl") << "old\n";
  last_write_time(folder_ / "old.jsonl",
                  std::filesystem::file_time_type::clock::now() - std::chrono::hours(25));
  log_.Record({.who = "ann", .action = "list"});
  log_.Trim(24 * 3600);
  EXPECT_THAT(Lines(), ElementsAre(EndsWith(R"("list"})")));
}

}  // namespace
}  // namespace tomoseg
