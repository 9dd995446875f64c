#include "server/worker/teams.h"

#include "server/jobs/fleet.h"
#include "tests/server/queue_fixture.h"

namespace tomoseg {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

constexpr Memory kNeed{.host_bytes = 60};
constexpr int kPieces = 6;

/// A job runs on node "a", and "b" has an idle worker.
class TeamsTest : public QueueTest {
 protected:
  TeamsTest() {
    for (const char* node : {"a", "b"}) AddNode(node, 100);
    lease_ = Start(leader_);
    std::filesystem::create_directories(lease_.scratch);
  }

  static Seat SeatOn(const std::string& node, const std::string& worker) {
    return {.lane = Lane::kCpu, .worker = worker, .node = node, .limit = {100}, .node_bytes = 100};
  }
  void AddNode(const std::string& node, int64_t bytes) {
    Fleet(store_.database()).Report(node, "pool", {{Lane::kCpu, {bytes}, 1}}, 60);
  }
  Lease Start(const Seat& seat) {
    Add();
    queue_.Advance(Claim(), Lane::kCpu, kNeed);
    return queue_.Claim(seat).value();
  }
  Invitation Issue() { return invitations_.Issue(lease_, 7).value(); }

  /// A piece is its own number. `after_send` may throw.
  Pieces Numbers(
      std::vector<int>& sent, uint64_t fingerprint = 1,
      const std::function<void()>& after_send = [] {}) {
    return {.count = kPieces,
            .fingerprint = fingerprint,
            .send =
                [&sent, after_send](int piece, const ByteSink& sink, const Progress& /*part*/) {
                  sink(std::as_bytes(std::span(&piece, 1)));
                  sent.push_back(piece);
                  after_send();
                },
            .receive =
                [this](int piece, std::span<const std::byte> bytes) {
                  ASSERT_EQ(bytes.size(), sizeof(int));
                  EXPECT_EQ(*reinterpret_cast<const int*>(bytes.data()), piece);
                  received_.insert(piece);
                }};
  }

  void Help(const Pieces& pieces) {
    const Engagement engagement = invitations_.Accept(helper_).value();
    EXPECT_THROW(HelpingTeam(invitations_, engagement, helper_.worker).Share(pieces, {}),
                 Cancelled);
  }

  Invitations invitations_{store_, Ignore};
  Seat leader_ = SeatOn("a", "leader");
  Seat helper_ = SeatOn("b", "helper");
  Lease lease_;
  std::multiset<int> received_;
  std::vector<int> by_leader_;
  std::vector<int> by_helper_;
};

TEST_F(TeamsTest, CountsTheIdleWorkersThatTheJobFits) {
  AddNode("small", 59);
  EXPECT_EQ(Issue().size, 2);
  Start(helper_);
  EXPECT_FALSE(invitations_.Issue(lease_, 0));
}

TEST_F(TeamsTest, TellsAHelperWhereTheJobIs) {
  EXPECT_FALSE(invitations_.Accept(helper_));
  Issue();
  const Engagement engagement = invitations_.Accept(helper_).value();
  EXPECT_EQ(engagement.lease.scratch, lease_.scratch);
  EXPECT_EQ(engagement.invitation.time_point, 7);
}

TEST_F(TeamsTest, UsesWhatAHelperSent) {
  LeadingTeam team(invitations_, Issue(), lease_);
  team.Share(Numbers(by_leader_, 1, [&] { Help(Numbers(by_helper_)); }), {});
  EXPECT_THAT(by_leader_, ElementsAre(0));
  EXPECT_THAT(received_, ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(lease_.report.workers(), 2);
  EXPECT_FALSE(invitations_.Accept(SeatOn("c", "late")));
}

TEST_F(TeamsTest, RedoesThePieceOfAHelperThatWasLost) {
  LeadingTeam team(invitations_, Issue(), lease_);
  Help(Numbers(by_helper_, 1, [&] {
    if (by_helper_.size() == 3) throw Cancelled();
  }));
  team.Share(Numbers(by_leader_), {});
  EXPECT_THAT(by_leader_, ElementsAre(3, 4, 5, 2));
  EXPECT_THAT(received_, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(TeamsTest, TakesNothingFromAHelperThatDisagrees) {
  LeadingTeam team(invitations_, Issue(), lease_);
  Help(Numbers(by_helper_, 2));
  team.Share(Numbers(by_leader_), {});
  EXPECT_THAT(by_leader_, ElementsAreArray(received_));
  EXPECT_EQ(received_.size(), kPieces);
  EXPECT_FALSE(lease_.report.has_workers());
}

TEST_F(TeamsTest, DoesASecondRoundAlone) {
  LeadingTeam team(invitations_, Issue(), lease_);
  Help(Numbers(by_helper_));
  team.Share(Numbers(by_leader_), {});
  by_leader_.clear();
  team.Share(Numbers(by_leader_), {});
  EXPECT_THAT(by_leader_, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(TeamsTest, LapsesWithTheLease) {
  const Invitation invitation = Issue();
  ASSERT_TRUE(invitations_.Accept(helper_));
  EXPECT_TRUE(invitations_.MayStay(invitation, helper_));
  queue_.HandBack(leader_.worker);
  ASSERT_TRUE(queue_.Claim(leader_));
  EXPECT_FALSE(invitations_.MayStay(invitation, helper_));
  EXPECT_FALSE(invitations_.Accept(SeatOn("c", "late")));
}

TEST_F(TeamsTest, HelpersShareTheirNodesMemoryAndLeaveItToJobs) {
  const Invitation invitation = Issue();
  const Seat second = SeatOn("b", "second");
  EXPECT_FALSE(invitations_.Accept(SeatOn("a", "beside the leader")));
  ASSERT_TRUE(invitations_.Accept(helper_));
  EXPECT_FALSE(invitations_.Accept(second));
  Start(second);
  EXPECT_FALSE(invitations_.MayStay(invitation, helper_));
}

TEST_F(TeamsTest, AsksAgainOnlyAHelperThatGaveWay) {
  const Invitation invitation = Issue();
  ASSERT_TRUE(invitations_.Accept(helper_));
  invitations_.Leave(invitation, helper_, /*may_return=*/true);
  ASSERT_TRUE(invitations_.Accept(helper_));
  invitations_.Leave(invitation, helper_, /*may_return=*/false);
  EXPECT_FALSE(invitations_.Accept(helper_));
}

}  // namespace
}  // namespace tomoseg
