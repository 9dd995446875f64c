// What the queue and the store promise to many callers and many nodes.

#include <random>
#include <thread>

#include "server/jobs/errors.h"
#include "server/jobs/fleet.h"
#include "server/store/manifest.h"
#include "server/supervisor/cgroup.h"
#include "tests/server/queue_fixture.h"
#include "tests/support/refusal.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class NodesTest : public QueueTest {
 protected:
  /// A job that waits to be segmented.
  std::string Decoded(Lane lane, const Memory& need, const std::string& owner = "ann",
                      bool batch = false) {
    std::string id = Add(0, "scan", owner, batch);
    queue_.Advance(Claim(), lane, need, /*scratch_bytes=*/0);
    return id;
  }
  std::string IdFor(const Seat& seat) { return queue_.Claim(seat).value_or(Lease()).job_id; }

  Fleet fleet_{store_.database()};
};

TEST_F(NodesTest, ABatchGivesWayAndOwnersAlternate) {
  const std::string batch = Add(0, "scan", "cy", /*batch=*/true);
  const std::string low = Add(-1);
  const std::vector ann = {Add(), Add(), Add(), Add()};
  EXPECT_EQ(Claim().job_id, ann[0]);
  const std::vector bob = {Add(0, "scan", "bob"), Add(0, "scan", "bob")};
  std::vector<std::string> order;
  while (const auto lease = queue_.Claim(Lane::kFiles, "worker")) order.push_back(lease->job_id);
  EXPECT_THAT(order, ElementsAre(ann[1], bob[0], ann[2], bob[1], ann[3], batch, low));
}

TEST_F(NodesTest, AWorkerTakesOnlyWhatFitsItAndItsNode) {
  const std::vector ids = {Decoded(Lane::kCuda, {60, 20}), Decoded(Lane::kCuda, {60, 5}),
                           Decoded(Lane::kCuda, {60, 5}), Decoded(Lane::kCuda, {10, 5})};
  const auto seat = [](const char* node, int gpu, int64_t gpu_bytes) {
    return Seat{Lane::kCuda, RandomId(), node, gpu, {100, gpu_bytes}, 100};
  };
  const Lease first = queue_.Claim(seat("small", 0, 10)).value();
  EXPECT_EQ(first.job_id, ids[1]);
  EXPECT_EQ(IdFor(seat("small", 1, 10)), "");  // It does not pass over the next for a smaller one.
  queue_.Advance(first, Lane::kFiles);
  EXPECT_EQ(IdFor(seat("small", 1, 10)), ids[2]);
  EXPECT_EQ(IdFor(seat("large", 0, 20)), ids[0]);
}

TEST_F(NodesTest, AStageThatOutgrowsItsWorkerGoesToALargerOneWithItsFiles) {
  const std::string id = Decoded(Lane::kCpu, {});
  queue_.Advance(Claim(Lane::kCpu), Lane::kFiles);
  const Seat small{.worker = "small", .limit = {10}};
  const Lease first = queue_.Claim(small).value();
  queue_.Pass(first, {50});
  EXPECT_EQ(IdFor(small), "");
  const Lease second = queue_.Claim({.worker = "large", .limit = {50}}).value();
  EXPECT_EQ(second.stage, v1::Job::STAGE_ENCODE);
  EXPECT_EQ(second.scratch, first.scratch);
  EXPECT_EQ(Get(id).lost_workers(), 0);
}

TEST_F(NodesTest, ASpareTakesOneShortJobOfEachOwnerBesideLongOnes) {
  const Seat main{Lane::kCpu, "main", "node"};
  const Seat spare{.lane = Lane::kCpu, .worker = "spare", .node = "node", .is_spare = true};
  Queue soon(store_, {.schedule = {.spare_after_s = 0}}, Ignore);
  Queue later(store_, {.schedule = {.long_stage_s = 0, .spare_after_s = 0}}, Ignore);
  Decoded(Lane::kCpu, {}, "ann", /*batch=*/true);
  Decoded(Lane::kCpu, {}, "ann", /*batch=*/true);
  EXPECT_NE(IdFor(main), "");
  EXPECT_FALSE(later.Claim(spare));

  const std::vector ids = {Decoded(Lane::kCpu, {}), Decoded(Lane::kCpu, {}),
                           Decoded(Lane::kCpu, {}, "bob")};
  EXPECT_EQ(soon.Claim(spare).value().job_id, ids[0]);
  EXPECT_FALSE(soon.Claim(spare));
  EXPECT_EQ(later.Claim(spare).value().job_id, ids[2]);
  EXPECT_FALSE(later.Claim(spare));
}

TEST_F(NodesTest, JobsForAnAbsentPoolHoldUpNoOtherLane) {
  for (int i = 0; i < 5; ++i) {
    Add();
    queue_.Advance(Claim(), Lane::kCuda);
  }
  const std::string id = Add();
  queue_.Advance(Claim(), Lane::kCpu);
  EXPECT_EQ(Claim(Lane::kCpu).job_id, id);
  EXPECT_EQ(queue_.Count(Lane::kCuda, v1::Job::STATE_QUEUED), 5);
}

TEST_F(NodesTest, APoolIsWaitedForUntilItIsForgottenOrHasShrunk) {
  fleet_.Report("old", "gpu", {{Lane::kCuda, {100, 80}, 2}}, /*live_s=*/30);
  const std::string id = Decoded(Lane::kCuda, {50, 50});
  EXPECT_EQ(fleet_.IdleWorkers(Lane::kCuda, {50, 50}), 2);
  fleet_.Report("old", "gpu", {{Lane::kCuda, {100, 80}, 2}}, /*live_s=*/-1);
  EXPECT_EQ(fleet_.IdleWorkers(Lane::kCuda, {50, 50}), 0);
  const auto stage_after = [&](double seconds) {
    fleet_.Prune(seconds);
    queue_.RestartStranded();
    return Get(id).stage();
  };
  EXPECT_EQ(stage_after(29 * 24 * 3600), v1::Job::STAGE_SEGMENT);
  fleet_.Report("new", "gpu", {{Lane::kCuda, {100, 40}, 1}}, /*live_s=*/30);
  EXPECT_EQ(stage_after(60), v1::Job::STAGE_SEGMENT);
  EXPECT_EQ(stage_after(3600), v1::Job::STAGE_DECODE);
  EXPECT_EQ(Get(id).lost_workers(), 0);
  EXPECT_TRUE(fleet_.Forget("gpu"));
  EXPECT_TRUE(fleet_.Crews().empty());
}

TEST_F(NodesTest, OnlyAWorkerThatMayStillRunCostsTheScratchFolder) {
  const std::string id = Decoded(Lane::kCpu, {});
  const Lease drained = Claim(Lane::kCpu);
  queue_.HandBack("worker");
  EXPECT_EQ(Get(id).lost_workers(), 0);
  const Lease stalled = Queue(store_, {.lease_s = -1}, Ignore).Claim(Lane::kCpu, "late").value();
  EXPECT_EQ(stalled.scratch, drained.scratch);

  queue_.AbandonExpired();
  const Lease successor = Claim();
  queue_.AbandonExpired();
  EXPECT_TRUE(queue_.Renew(successor, 0));
  EXPECT_EQ(successor.stage, v1::Job::STAGE_DECODE);
  EXPECT_NE(successor.scratch, stalled.scratch);
  EXPECT_EQ(Get(id).lost_workers(), 1);
}

TEST_F(NodesTest, AFullDiskDelaysAJobAndAtLastFailsIt) {
  const v1::Error full = ToError(std::system_error(ENOSPC, std::generic_category()));
  const std::vector ids = {Add(), Add()};
  Queue(store_, {.first_delay_s = 3600}, Ignore).Delay(Claim(), full);
  Queue brief(store_, {.first_delay_s = 0, .max_delays = 2}, Ignore);
  for (int i = 0; i < 3; ++i) brief.Delay(Claim(), full);
  EXPECT_EQ(Get(ids[0]).state(), v1::Job::STATE_QUEUED);
  EXPECT_THAT(Get(ids[1]).error().message(), HasSubstr("disk is full"));
  EXPECT_EQ(Get(ids[1]).lost_workers(), 0);
}

TEST_F(NodesTest, WhateverBefallsTheWorkersEachJobEndsOnceWithItsLastLeasesResult) {
  std::map<std::string, int> ends;
  const auto count = [&](const Event& event) {
    ends[event.job_id.data()] += event.type == Event::Type::kSucceeded ? 1 : 0;
  };
  Queue queue(store_, {.lease_s = -1, .max_lost_workers = 1000, .schedule = {.decoded_jobs = 2}},
              count);
  for (int i = 0; i < 12; ++i) Add(i % 2, "scan", i % 3 == 0 ? "bob" : "ann", i % 4 == 0);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::vector<Lease> leases;
  std::map<std::string, int64_t> last_fence;
  for (int step = 0; step < 5000; ++step) {
    const Lane lane = random() % 2 == 0 ? Lane::kFiles : Lane::kCpu;
    if (const auto lease = queue.Claim(lane, std::to_string(step % 3))) {
      last_fence[lease->job_id] = leases.emplace_back(*lease).fence;
    }
    if (random() % 25 == 0) queue.AbandonExpired();
    if (random() % 25 == 0) queue.HandBack(std::to_string(step % 3));
    if (leases.empty() && !queue.HasWorkFor({Lane::kFiles}) && !queue.HasWorkFor({Lane::kCpu})) {
      break;
    }
    if (leases.empty() || random() % 3 == 0) continue;
    std::swap(leases[random() % leases.size()], leases.back());
    const Lease& lease = leases.back();
    if (lease.stage == v1::Job::STAGE_ENCODE) {
      queue.Succeed(lease, {{"labels", Seal(std::to_string(lease.fence))}});
    } else {
      queue.Advance(lease, lease.stage == v1::Job::STAGE_DECODE ? Lane::kCpu : Lane::kFiles);
    }
    leases.pop_back();
  }
  ASSERT_EQ(ends.size(), 12);
  for (const auto& [id, times] : ends) EXPECT_EQ(times, 1);
  const v1::ListJobsResponse page = jobs_.List("ann", {});
  for (const v1::Job& job : page.jobs()) {
    EXPECT_EQ(Get(job.id()).outputs(0).blob().digest(),
              Seal(std::to_string(last_fence[job.id()])).digest);
  }
}

TEST_F(NodesTest, ATransactionThatFailsLosesNoFileAndLeavesNone) {
  const SealedFile kept = Seal("kept");
  Blobs& blobs = store_.blobs();
  store_.database().Transact([&] { blobs.Keep("ann", kept); });
  EXPECT_THROW(store_.database().Transact([&] {
    blobs.Release("ann", kept.digest);
    blobs.Keep("ann", Seal("never recorded"));
    throw Unavailable("gone");
  }),
               Unavailable);
  EXPECT_EQ(MappedFile(blobs.Path("ann", kept.digest)).text(), "kept");
  blobs.RemoveOrphans();
  EXPECT_EQ(BlobFiles(), 1);
  EXPECT_EQ(FilesIn("trash"), 0);
}

TEST_F(NodesTest, TextKeepsEveryByte) {
  std::string bytes = "?1 $1 clock() '\\ \1\2\1\3";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const Row row = store_.database().Query("SELECT ?1, ?2, ?3, ?4",
                                          {bytes, Value::Bytes{bytes}, INT64_MIN, 0.1 + 0.2})[0];
  EXPECT_EQ(row[0].Text(), bytes);
  EXPECT_EQ(row[1].Text(), bytes);
  EXPECT_EQ(row[2].Int(), INT64_MIN);
  EXPECT_EQ(row[3].Real(), 0.1 + 0.2);
  EXPECT_THAT([&] { Get(Add() + '\0'); }, IsRefused("no such job"));
}

TEST_F(NodesTest, AManifestNoticesAMissingOrShortFileAndAnotherRelease) {
  const fs::path stage = folder_ / "stage";
  fs::create_directories(stage / "cache");
  std::ofstream(stage / "cache/two words") << "12345";
  EXPECT_EQ(WriteManifest(stage, "1.0", /*syncs=*/true), 5);
  EXPECT_TRUE(MatchesManifest(stage, "1.0"));
  EXPECT_FALSE(MatchesManifest(stage, "1.1"));
  fs::resize_file(stage / "cache/two words", 4);
  EXPECT_FALSE(MatchesManifest(stage, "1.0"));
  fs::remove_all(stage);
  EXPECT_FALSE(MatchesManifest(stage, "1.0"));
}

TEST(Cgroup, TheLowestLimitAboveAProcessHoldsInEitherVersion) {
  const auto within = [](const std::map<std::string, std::string>& files) {
    const TemporaryFolder root;
    for (const auto& [name, text] : files) {
      fs::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text << '\n';
    }
    const Allowance allowance = WithinCgroup({1000, 64}, root.path());
    return std::pair<int, int>(allowance.memory_bytes, allowance.threads);
  };
  EXPECT_EQ(within({{"proc/self/cgroup", "0::/pod/box"},
                    {"sys/fs/cgroup/pod/memory.max", "500"},
                    {"sys/fs/cgroup/pod/cpu.max", "max 100000"},
                    {"sys/fs/cgroup/pod/box/memory.max", "max"},
                    {"sys/fs/cgroup/pod/box/cpu.max", "250000 100000"}}),
            std::pair(500, 3));
  EXPECT_EQ(within({{"proc/self/cgroup", "4:memory:/hidden\n2:cpu,cpuacct:/box"},
                    {"sys/fs/cgroup/memory/memory.limit_in_bytes", "700"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                    {"sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "50000"},
                    {"sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000"}}),
            std::pair(700, 1));
}

class PostgresTest : public QueueTest {
 protected:
  void SetUp() override {
    if (database_.url.empty()) GTEST_SKIP() << "it runs under tests/support/with-postgres";
  }
};

TEST_F(PostgresTest, NodesMigrateOneAtATime) {
  const DatabaseOptions empty = MakeTestDatabase();
  const TemporaryFolder folder;
  std::array<std::jthread, 4> nodes;
  for (std::jthread& node : nodes) {
    node = std::jthread(
        [&] { EXPECT_NO_THROW(Store(folder.path(), Database::Durability::kSynced, empty)); });
  }
}

TEST_F(PostgresTest, AnOlderProgramWorksOnANewerSchemaUnlessThatSaysOtherwise) {
  store_.database().Execute(
      "ALTER TABLE jobs ADD COLUMN later INTEGER NOT NULL DEFAULT 0; "
      "UPDATE store_version SET number = number + 1");
  EXPECT_NO_THROW(OpenAgain());
  const std::string id = Add();
  queue_.Succeed(Claim(), {});
  EXPECT_EQ(Get(id).state(), v1::Job::STATE_SUCCEEDED);
  store_.database().Execute("UPDATE store_version SET oldest_user = number");
  EXPECT_THAT([&] { OpenAgain(); }, IsRefused("from a later tomoseg"));
}

TEST_F(PostgresTest, AFolderAndADatabaseStayAPair) {
  Add();
  const auto open = [](const fs::path& folder, const DatabaseOptions& database) {
    return [=] { Store(folder, Database::Durability::kSynced, database); };
  };
  EXPECT_THAT(open(folder_ / "empty", database_), IsRefused("not the one"));
  EXPECT_THAT(open(folder_.path(), MakeTestDatabase()), IsRefused("files of another"));
  EXPECT_THAT(open(folder_.path(), {}), IsRefused("--database"));
  open(folder_ / "single", {})();
  EXPECT_THAT(open(folder_ / "single", MakeTestDatabase()), IsRefused("a single server"));
}

}  // namespace
}  // namespace tomoseg
