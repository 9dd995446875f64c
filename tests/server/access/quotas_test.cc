#include "server/access/quotas.h"

#include "server/access/denial.h"
#include "tests/server/queue_fixture.h"

namespace tomoseg {
namespace {

auto IsDenied(const std::string& cause) {
  return testing::Throws<Denial>(testing::Property(&Denial::name, testing::StrEq(cause)));
}

/// Two replicas over one store.
class QuotasTest : public QueueTest {
 protected:
  const QuotaSettings settings_{.bytes = {10}, .jobs = {2}, .streams = {2}};
  Store other_store_ = OpenAgain();
  Quotas here_{store_, folder_.path(), settings_};
  Quotas there_{other_store_, folder_.path(), settings_};
};

TEST_F(QuotasTest, EachOwnerPaysOnceForEachOfItsBlobs) {
  const std::string first = Add(0, "scan");
  const std::string second = Add(0, "scan");
  Add(0, "scan", "bob");
  queue_.Succeed(Claim(), {{"image", Seal("result")}});
  EXPECT_EQ(other_store_.blobs().BytesOf("ann"), 10);
  jobs_.Delete("ann", first);
  EXPECT_EQ(other_store_.blobs().BytesOf("ann"), 4);
  jobs_.Delete("ann", second);
  EXPECT_EQ(other_store_.blobs().BytesOf("ann"), 0);
  EXPECT_EQ(other_store_.blobs().BytesOf("bob"), 4);

  const SealedFile unused = Seal("unused");
  store_.database().Transact([&] { store_.blobs().Keep("bob", unused); });
  EXPECT_THAT(store_.blobs().Sweep(Now() + 1), testing::ElementsAre(unused.digest));
  EXPECT_EQ(other_store_.blobs().BytesOf("bob"), 4);
}

TEST_F(QuotasTest, AnUploadHoldsItsRoomOnAllReplicasAndThenWhatItLeft) {
  Quotas::Reservation second(there_, "ann", "second");
  {
    Quotas::Reservation first(here_, "ann", "first");
    first.Cover(8);
    first.Leave(3);
    EXPECT_THAT([&] { second.Cover(3); }, IsDenied("quota_size"));
    Quotas::Reservation(there_, "bob", "second").Cover(10);
  }
  second.Cover(7);
  EXPECT_THAT([&] { second.Cover(8); }, IsDenied("quota_size"));
  store_.database().Query("UPDATE reservations SET changed_at = changed_at - ?1",
                          {kUnusedBlobLifeS + 1});
  second.Cover(10);
}

TEST_F(QuotasTest, OnlyUnfinishedJobsCount) {
  const std::string first = Add();
  Add();
  EXPECT_THAT([&] { there_.CheckNewJob("ann"); }, IsDenied("quota_jobs"));
  there_.CheckNewJob("bob");
  jobs_.Cancel("ann", first);
  there_.CheckNewJob("ann");
}

TEST_F(QuotasTest, StreamsCountOverAllReplicas) {
  File first = here_.OpenStream("ann");
  const File second = there_.OpenStream("ann");
  EXPECT_THAT([&] { here_.OpenStream("ann"); }, IsDenied("quota_streams"));
  here_.OpenStream("bob");
  first = {};
  there_.OpenStream("ann");
}

}  // namespace
}  // namespace tomoseg
