#include "server/access/tokens.h"

#include <array>
#include <fstream>

#include "tests/support/data.h"
#include "tests/support/refusal.h"

namespace tomoseg {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

const std::string kSecret = "c2VjcmV0IG9mIGFubg==";
const std::string kOther = "0123456789abcdef";
/// From sha256sum.
const std::string kDigestOfOther =
    "9f9f5111f7b27a781f1f1ddde5ebc2dd2b796bfc7365c9c28b548e564176929f";
const std::string kDigestOfNothing =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

class TokensTest : public testing::Test {
 protected:
  std::filesystem::path Write(const std::string& text) {
    std::ofstream(folder_ / "tokens") << text;
    return folder_ / "tokens";
  }

  TemporaryFolder folder_;
};

TEST_F(TokensTest, ReadsTheFileAsEditorsSaveIt) {
  const std::string byte_order_mark = "\xEF\xBB\xBF";
  const std::array texts = {
      "ann " + kSecret + "\nbob sha256:" + kDigestOfOther + "\n",
      byte_order_mark + "ann\t" + kSecret + "\r\n\r\n# Zoë\r\n  bob  " + kOther + " # laptop",
      "ann " + kSecret + "\rbob " + kOther + "\rbob " + kOther + "\r"};
  for (const std::string& text : texts) {
    Tokens tokens(Write(text));
    EXPECT_THAT(tokens.NameOf(kSecret), Optional(std::string("ann"))) << text;
    EXPECT_THAT(tokens.NameOf(kOther), Optional(std::string("bob"))) << text;
    EXPECT_FALSE(tokens.NameOf(kSecret + "="));
    EXPECT_FALSE(tokens.NameOf(kDigestOfOther));
  }
}

TEST_F(TokensTest, RefusesAFaultyLineWithoutQuotingIt) {
  const std::string first = "ann " + kSecret + "\n";
  for (const std::string& line :
       {kOther, kOther + " bob", "bob smith " + kOther, "bob \"" + kOther + '"', "b:b " + kOther,
        "bob sha256:" + kOther, "bob " + kSecret, std::string("b\0o\0b\0 \0", 8) + kOther}) {
    EXPECT_THAT([&] { Tokens(Write(first + line)); },
                testing::ThrowsMessage<Refusal>(
                    AllOf(HasSubstr("line 2"), Not(HasSubstr(kOther)), Not(HasSubstr(kSecret)))))
        << line;
  }
}

TEST_F(TokensTest, AChangeAdmitsOnlyWhatIsBeyondDoubt) {
  Tokens tokens(Write("ann " + kSecret + "\n"));
  Write("slip\nbob " + kOther + "\neve sha256:" + kDigestOfNothing + "\n");
  EXPECT_FALSE(tokens.NameOf(kSecret));
  EXPECT_FALSE(tokens.NameOf(""));
  EXPECT_THAT(tokens.NameOf(kOther), Optional(std::string("bob")));

  const auto file = Write("ann " + kOther + "\nbob " + kOther + "\n");
  EXPECT_FALSE(tokens.NameOf(kOther));
  std::filesystem::remove(file);
  EXPECT_THROW(tokens.NameOf(kOther), std::system_error);
}

}  // namespace
}  // namespace tomoseg
