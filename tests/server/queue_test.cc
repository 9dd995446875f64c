#include <set>
#include <thread>

#include "server/jobs/errors.h"
#include "tests/server/queue_fixture.h"
#include "tests/support/refusal.h"

namespace tomoseg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(QueueTest, HigherPriorityFirstThenArrival) {
  const std::vector ids = {Add(0), Add(5), Add(-1), Add(5)};
  EXPECT_THAT((std::vector{Claim().job_id, Claim().job_id, Claim().job_id, Claim().job_id}),
              ElementsAre(ids[1], ids[3], ids[0], ids[2]));
  EXPECT_FALSE(queue_.Claim(Lane::kFiles, "worker"));
}

TEST_F(QueueTest, EachJobIsClaimedOnceAcrossConnections) {
  for (int i = 0; i < 40; ++i) Add();
  std::array<std::vector<std::string>, 4> claimed;
  {
    std::vector<std::jthread> workers;
    workers.reserve(claimed.size());
    for (std::vector<std::string>& ids : claimed) {
      workers.emplace_back([&] {
        Store store = OpenAgain();
        Queue queue(store, {}, Ignore);
        while (const auto lease = queue.Claim(Lane::kFiles, "worker")) ids.push_back(lease->job_id);
      });
    }
  }
  std::multiset<std::string> all;
  for (const auto& ids : claimed) all.insert(ids.begin(), ids.end());
  EXPECT_EQ(all.size(), 40);
  EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
}

TEST_F(QueueTest, TheQueueIsBoundedUntilAJobEnds) {
  std::string last;
  for (int i = 0; i < 40; ++i) last = Add();
  EXPECT_THAT([&] { Add(); }, IsRefused("the queue is full"));
  jobs_.Cancel("ann", last);
  EXPECT_NO_THROW(Add());
}

TEST_F(QueueTest, ARequestIdMakesOneJob) {
  Add();
  v1::JobSpec spec = Spec(Seal("scan").digest);
  spec.set_request_id("once");
  const std::string id = jobs_.Create("ann", spec).id();
  EXPECT_EQ(jobs_.Create("ann", spec).id(), id);
  spec.set_priority(1);
  EXPECT_THAT([&] { jobs_.Create("ann", spec); }, IsRefused("already used"));
}

TEST_F(QueueTest, AStaleLeaseChangesNothing) {
  const std::string id = Add();
  const Lease stale = Claim();
  queue_.Abandon("worker", "it stalled");
  const Lease fresh = Claim();

  EXPECT_FALSE(queue_.Renew(stale, 0.5));
  queue_.Succeed(stale, {{"image", Seal("stale")}});
  queue_.Fail(stale, ToError(Refusal("stale")));
  queue_.Advance(stale, Lane::kCpu);
  queue_.Pass(stale, {1});
  queue_.Restart(stale);
  queue_.Delay(stale, {});
  EXPECT_EQ(Get(id).state(), v1::Job::STATE_RUNNING);

  queue_.Succeed(fresh, {{"image", Seal("fresh")}});
  EXPECT_EQ(Get(id).outputs(0).blob().digest(), Seal("fresh").digest);
}

TEST_F(QueueTest, PartsOutlastWorkersAndServersAndOnlyALeaseAddsThem) {
  const std::string id = Add();
  const Lease stale = Claim();
  EXPECT_TRUE(queue_.KeepPart(stale, 5, {{"labels", Seal("five")}, {"state", Seal("hidden")}}));
  queue_.Abandon("worker", "it stalled");
  queue_.Recover();
  const Lease fresh = Claim();
  EXPECT_FALSE(queue_.KeepPart(stale, 4, {{"labels", Seal("stale")}}));
  EXPECT_EQ(queue_.Part(fresh, 5).size(), 2);
  EXPECT_TRUE(queue_.Part(fresh, 4).empty());
  EXPECT_TRUE(queue_.KeepPart(fresh, 4, {{"labels", Seal("four")}}));
  queue_.Succeed(fresh, {{"labels", Seal("all")}});

  const v1::Job job = Get(id);
  EXPECT_EQ(job.outputs_size(), 1);
  ASSERT_EQ(job.parts_size(), 2);
  EXPECT_EQ(job.parts(0).labels().digest(), Seal("four").digest);
  EXPECT_EQ(job.parts(1).time_point(), 5);
  jobs_.Delete("ann", id);
  EXPECT_EQ(BlobFiles(), 0);
}

class CorrectionTest : public QueueTest {
 protected:
  std::string Create(v1::JobSpec spec, const std::map<std::string, std::string>& contents,
                     const std::string& owner = "ann") {
    std::vector<SealedFile> files;
    for (const auto& [role, content] : contents) {
      v1::Input& input = *spec.add_inputs();
      input.set_role(role);
      input.set_digest(files.emplace_back(Seal(content)).digest);
    }
    return jobs_.Create(owner, spec, files).id();
  }

  std::string Seeded() {
    v1::JobSpec spec;
    spec.mutable_seeded()->set_method(v1::SeededSpec::METHOD_WALKS);
    spec.mutable_seeded()->set_refine(true);
    return Create(spec, {{"image", "scan"}, {"seeds", "first"}});
  }

  std::string Correct(const std::string& job, const std::string& owner = "ann") {
    v1::JobSpec spec;
    spec.set_request_id("correcting " + job);
    spec.mutable_correct()->set_job(job);
    return Create(spec, {{"seeds", "edited"}}, owner);
  }

  /// Ends the first job in the queue, which chose 7 walks and leaves a cache of 64 KiB.
  void Finish() {
    Lease lease = Claim();
    lease.report.mutable_parameters()->set_walks(7);
    std::filesystem::create_directory(folder_ / "left");
    std::ofstream(folder_ / "left/hits") << std::string(1 << 16, 'x');
    queue_.Succeed(lease, {}, folder_ / "left");
  }
};

TEST_F(CorrectionTest, InheritsTheImageAndSettingsAndOutlivesTheEarlierJob) {
  const std::string first = Seeded();
  Finish();
  const std::string second = Correct(first);
  jobs_.Delete("ann", first);
  EXPECT_EQ(Correct(first), second);  // By its request id.
  EXPECT_EQ(Get(second).kind(), "correct");
  EXPECT_EQ(BlobFiles(), 2);
  Finish();

  Correct(second);
  const Lease lease = Claim();
  EXPECT_EQ(lease.earlier_job, second);
  EXPECT_TRUE(lease.spec.seeded().refine());
  EXPECT_EQ(lease.spec.seeded().walks(), 7);
  ASSERT_EQ(lease.spec.inputs_size(), 2);
  EXPECT_EQ(lease.spec.inputs(1).digest(), Seal("scan").digest);
}

TEST_F(CorrectionTest, NeedsASucceededSeededJobOfTheSameOwner) {
  const std::string seeded = Seeded();
  EXPECT_THAT([&] { Correct(seeded); }, IsRefused("not ended yet"));
  Finish();
  EXPECT_THAT([&] { Correct(seeded, "bob"); }, IsRefused("no such job"));
  const std::string cancelled = jobs_.Cancel("ann", Seeded()).id();
  EXPECT_THAT([&] { Correct(cancelled); }, IsRefused("it was cancelled"));
  EXPECT_THAT([&] { Correct(Add()); }, IsRefused("it is a convert job"));
}

TEST_F(CorrectionTest, CachesGoWithTheirJobsOrTheLeastRecentlyUsedFirst) {
  const std::vector ids = {Seeded(), Seeded(), Seeded()};
  for (int i = 0; i < 3; ++i) Finish();
  store_.caches().Borrow(ids[0], folder_ / "borrowed");
  jobs_.Sweep({.max_cache_bytes = 150'000});
  EXPECT_THAT(store_.caches().Jobs(), ElementsAre(ids[0], ids[2]));
  jobs_.Delete("ann", ids[0]);
  EXPECT_THAT(store_.caches().Jobs(), ElementsAre(ids[2]));
  EXPECT_EQ(std::filesystem::file_size(folder_ / "borrowed/hits"), 1 << 16);
  store_.caches().Borrow(ids[0], folder_ / "nothing");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "nothing"));
}

TEST_F(QueueTest, TheThirdLostWorkerFailsTheJob) {
  const std::string id = Add();
  for (int lost = 0; lost < 3; ++lost) {
    EXPECT_EQ(Get(id).state(), v1::Job::STATE_QUEUED);
    Claim();
    queue_.Abandon("worker", "it was killed");
  }
  EXPECT_EQ(Get(id).state(), v1::Job::STATE_FAILED);
  EXPECT_THAT(Get(id).error().message(), HasSubstr("it was killed"));
}

TEST_F(QueueTest, CancellingEndsTheLeaseButNotAFinishedJob) {
  const std::string running = Add();
  const Lease lease = Claim();
  jobs_.Cancel("ann", running);
  EXPECT_FALSE(queue_.Renew(lease, 0.5));
  const std::string done = Add();
  queue_.Succeed(Claim(), {});
  EXPECT_EQ(jobs_.Cancel("ann", done).state(), v1::Job::STATE_SUCCEEDED);
}

TEST_F(QueueTest, JobsFarBackAreCheckedAtOnceAndDecodedAgainInTurn) {
  const std::vector ids = {Add(), Add(), Add()};
  for (int i = 0; i < 3; ++i) queue_.Advance(Claim(), Lane::kCpu);
  EXPECT_EQ(queue_.Count(Lane::kCpu, v1::Job::STATE_QUEUED), 3);
  EXPECT_EQ(Get(ids[2]).stage(), v1::Job::STAGE_DECODE);
  EXPECT_FALSE(queue_.Claim(Lane::kFiles, "worker"));
  jobs_.Cancel("ann", ids[0]);
  const Lease again = Claim();
  EXPECT_EQ(again.job_id, ids[2]);
  EXPECT_EQ(again.stage, v1::Job::STAGE_DECODE);
}

TEST_F(QueueTest, RecoveryStartsJobsAgainAndCountsNoLoss) {
  const std::string id = Add();
  queue_.Advance(Claim(), Lane::kCpu);
  const Lease before = Claim(Lane::kCpu);
  queue_.Recover();
  EXPECT_EQ(Claim().stage, v1::Job::STAGE_DECODE);
  EXPECT_FALSE(queue_.Renew(before, 0));
  EXPECT_EQ(Get(id).lost_workers(), 0);
}

TEST_F(QueueTest, OwnersSeeOnlyTheirOwnJobsAndBlobs) {
  const std::string id = Add();
  EXPECT_THAT([&] { jobs_.Get("bob", id); }, IsRefused("no such job"));
  EXPECT_THAT([&] { jobs_.Delete("bob", id); }, IsRefused("no such job"));
  EXPECT_THAT([&] { jobs_.Create("bob", Spec(Seal("scan").digest)); }, IsRefused("no blob"));
  EXPECT_EQ(jobs_.List("bob", {}).jobs_size(), 0);
}

TEST_F(QueueTest, ABlobGoesWithTheLastJobThatUsesIt) {
  const std::vector ids = {Add(), Add(), Add(0, "scan", "bob")};
  jobs_.Delete("ann", ids[0]);
  jobs_.Delete("ann", ids[1]);
  EXPECT_FALSE(store_.blobs().Size("ann", Seal("scan").digest));
  EXPECT_EQ(BlobFiles(), 1);
  jobs_.Delete("bob", ids[2]);
  EXPECT_EQ(BlobFiles(), 0);
}

TEST_F(QueueTest, PagesListEachJobOnceNewestFirst) {
  std::vector<std::string> ids;
  ids.reserve(7);
  for (int i = 0; i < 7; ++i) ids.insert(ids.begin(), Add());
  v1::ListJobsRequest request;
  request.set_page_size(3);
  std::vector<std::string> listed;
  do {
    const v1::ListJobsResponse page = jobs_.List("ann", request);
    for (const v1::Job& job : page.jobs()) listed.push_back(job.id());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_EQ(listed, ids);
}

TEST_F(QueueTest, SweepingTakesOnlyEndedJobsOldestFirst) {
  const std::vector ids = {Add(0, "1111"), Add(0, "2222"), Add(0, "3333")};
  jobs_.Cancel("ann", ids[1]);
  jobs_.Cancel("ann", ids[2]);
  jobs_.Sweep({}, Now() + 1e9);
  jobs_.Sweep({.max_age_s = 100, .max_bytes = 1});
  EXPECT_EQ(BlobFiles(), 3);
  jobs_.Sweep({.max_bytes = 8}, Now() + 3600);
  EXPECT_THROW(Get(ids[1]), Refusal);
  EXPECT_NO_THROW(Get(ids[2]));
  jobs_.Sweep({.max_age_s = 100}, Now() + 1e9);
  EXPECT_EQ(BlobFiles(), 1);
  EXPECT_EQ(Get(ids[0]).state(), v1::Job::STATE_QUEUED);
}

TEST_F(QueueTest, AStoreFromALaterVersionIsRefused) {
  store_.database().Execute(database_.url.empty() ? "PRAGMA user_version = 1000"
                                                  : "UPDATE store_version SET oldest_user = 1000");
  EXPECT_THAT([&] { OpenAgain(); }, IsRefused("from a later tomoseg"));
}

}  // namespace
}  // namespace tomoseg
