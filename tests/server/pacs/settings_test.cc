#include "server/pacs/settings.h"

#include <fstream>
#include <sstream>

#include "tests/support/data.h"
#include "tests/support/refusal.h"

namespace tomoseg::pacs {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

const std::string kPeer =
    "[pacs.peers.main]\nae-title = ' PACS '\nhost = 'localhost'\nport = 4242\n";

Settings Parse(const std::string& toml) { return ParseSettings(toml, "site.toml"); }

TEST(PacsSettings, OnePeerIsEnough) {
  EXPECT_TRUE(Parse("# nothing\n").peers.empty());
  const Settings settings = Parse(kPeer);
  EXPECT_FALSE(settings.listen);
  const Peer& peer = settings.peers.at("main");
  EXPECT_EQ(peer.ae_title, "PACS");
  EXPECT_EQ(peer.results_to, "main");
  EXPECT_EQ(peer.retrieval, Peer::Retrieval::kGet);
  EXPECT_THAT(peer.calls_from, ElementsAre("localhost"));
}

TEST(PacsSettings, TheGuidesFirstExampleIsSound) {
  std::ostringstream page;
  page << std::ifstream(TOMOSEG_SOURCE_DIR "/docs/pacs.md").rdbuf();
  const std::string text = page.str();
  const size_t begin = text.find("[pacs]\n");
  const Settings settings = Parse(text.substr(begin, text.find("```", begin) - begin));
  EXPECT_EQ(settings.listen->port, 11112);
  EXPECT_EQ(settings.peers.at("main").address.port, 4242);
}

TEST(PacsSettings, MistakesAreRefusedByLineAndName) {
  const std::string scanner = "[pacs.peers.ct]\nae-title = 'CT'\n";
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"[pacs]\n", "line 1: pacs.peers has none"},
      {"[PACS]\n", "PACS is not known; here you can set pacs"},
      {"[pacs]\nae_title = 'A'\n", "site.toml, line 2: pacs.ae_title is not known"},
      {"[pacs]\nae-title = TOMOSEG\n", "line 2: this is not TOML"},
      {"[pacs]\nae-title = 'SEVENTEEN_LETTERS'\n", "1 to 16 ASCII"},
      {"[pacs]\nlisten = 11112\n", "must be text"},
      {"[pacs]\nlisten = '11112'\n", "HOST:PORT"},
      {"[pacs]\nlisten = '0.0.0.0:11112'\n", "insecure = true"},
      {"[pacs]\nquiet-seconds = '30s'\n", "number above 0"},
      {"[pacs]\nkeep-days = 0\n", "number above 0"},
      {"[pacs]\ninsecure = 'yes'\n", "true or false"},
      {"[pacs.tls]\ncertificate = 'absent.pem'\n", "absent.pem, which is no file"},
      {"[pacs.peers]\nae-title = 'A'\nhost = 'a'\n", "[pacs.peers.NAME]"},
      {kPeer + "port = 104\n", "line 5"},
      {kPeer + "fetch = 'move'\n", "needs pacs.listen"},
      {kPeer + "fetch = 'wado'\n", "must be \"get\""},
      {kPeer + "tls = true\n", "[pacs.tls]"},
      {kPeer + "results-to = 'Main'\n", "not the name of a peer"},
      {kPeer + "calls-from = '10.0.0.0/33'\n", "subnets"},
      {kPeer + "calls-from = []\n", "one or more"},
      {scanner, "pacs.peers.ct.host is missing"},
      {scanner + "host = 'localhost'\n", "pacs.peers.ct.port is missing"},
      {scanner + "host = 'localhost:104'\n", "without a port"},
      {scanner + "host = '127.0.0.010'\n", "IPv4"},
      {scanner + "host = 'localhost'\nport = '104'\n", "line 4: pacs.peers.ct.port must be"},
      {scanner + "host = 'pacs.example'\nport = 104\n", "insecure = true"},
      {kPeer + "[pacs.rules]\nmin-slices = 3\n", "[[pacs.rules]]"},
      {kPeer + "[[pacs.rules]]\nmodality = 'US'\n", R"("CT" or "MR")"},
      {kPeer + "[[pacs.rules]]\nmax-slices = 10\n", "from 20 to"},
      {kPeer + "[[pacs.rules]]\nmin-thickness-mm = 2\nmax-thickness-mm = 1\n", "less than"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { Parse(mistake.first); }, IsRefused(mistake.second)) << mistake.first;
  }
}

TEST(PacsRules, AnyRuleChoosesAndEachSaysWhyNot) {
  const auto rules = Parse(kPeer +
                           "[[pacs.rules]]\ndescription = ['*spine*', 'WS [?]']\n"
                           "not-description = '*MIP*'\nmax-thickness-mm = 3\nmax-slices = 900\n"
                           "[[pacs.rules]]\nmodality = 'mr'\nmin-thickness-mm = 1\n")
                         .rules;
  EXPECT_EQ(WhyIgnored(rules, {"CT", "L-SPINE 1/2", 20, 3.0000001}), "");
  EXPECT_EQ(WhyIgnored(rules, {"CT", "ws [3]", 900, 0}), "");
  EXPECT_EQ(WhyIgnored(rules, {"MR", "", 20, 1}), "");
  EXPECT_EQ(WhyIgnored(rules, {"CT", "WS ?", 20, 1}),
            "it does not meet description of rule 1, modality of rule 2");
  EXPECT_THAT(WhyIgnored(rules, {"CT", "Spine mip", 20, 1}), testing::HasSubstr("not-description"));
  EXPECT_THAT(WhyIgnored(rules, {"CT", "Spine", 901, 1}), testing::HasSubstr("max-slices"));
  EXPECT_THAT(WhyIgnored(rules, {"MR", "", 19, 1}), EndsWith("min-slices of rule 2"));
  EXPECT_THAT(WhyIgnored(rules, {"MR", "", 20, 0.5}), EndsWith("min-thickness-mm of rule 2"));
}

TEST(PacsAddress, SubnetsHoldTheirAddresses) {
  EXPECT_TRUE(Covers("10.1.0.0/16", 0x0A01FFFF));
  EXPECT_FALSE(Covers("10.1.0.0/16", 0x0A020000));
  EXPECT_TRUE(Covers("0.0.0.0/0", 0xC0A80001));
  EXPECT_TRUE(Covers("10.1.2.3/32", 0x0A010203));
  EXPECT_FALSE(Covers("10.1.2.3/32", 0x0A010202));
  EXPECT_TRUE(Covers("127.0.0.1", 0x7F000001));
  EXPECT_FALSE(IsLoopback("127.0.0.1.example"));
}

}  // namespace
}  // namespace tomoseg::pacs
