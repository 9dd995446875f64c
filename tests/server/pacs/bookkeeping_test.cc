// Series, jobs and deliveries in a real store, with time passed in and no network.

#include <fstream>
#include <random>
#include <set>

#include "server/jobs/errors.h"
#include "server/jobs/queue.h"
#include "server/pacs/dispatcher.h"
#include "server/pacs/expiry.h"
#include "tests/support/data.h"
#include "tests/support/refusal.h"
#include "tests/support/test_database.h"

namespace tomoseg::pacs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void Ignore(const Event& /*event*/) {}

class PacsTest : public testing::Test {
 protected:
  SealedFile Seal(const std::string& content) {
    const auto path = store_.blobs().TemporaryUploadPath();
    std::ofstream(path) << content;
    return SealedFile::From(path);
  }

  static Arrival Slice(int number, const std::string& series_uid) {
    return {series_uid, std::to_string(number), {}, {"CT", "", 1, 1}};
  }

  bool Push(int number, const std::string& series_uid = "1.1", const std::string& version = "",
            bool is_same_image = false) {
    Arrival arrival = Slice(number, series_uid);
    arrival.file = Seal(series_uid + "/" + arrival.sop_instance_uid + version);
    return inbox_.AddPushed(peer_, arrival, [&](auto&&...) { return is_same_image; });
  }

  /// Lets the quiet time pass, and returns the newest job.
  v1::Job Quiet() {
    Dispatcher(store_, jobs_, settings_, Ignore, 0).Run(Now() + settings_.quiet_s + 1);
    const auto list = List();
    return list.empty() ? v1::Job() : list[0];
  }

  /// Runs the first queued job, whose one object is named after it, and returns its spec.
  v1::JobSpec Succeed() {
    Lease lease = queue_.Claim(Lane::kFiles, "worker").value();
    v1::DicomObject& object = *lease.report.add_dicom_objects();
    object.set_role("labels");
    object.set_sop_instance_uid(lease.job_id);
    queue_.Succeed(lease, {{"labels", Seal(lease.job_id)}});
    return lease.spec;
  }

  void Deliver() {
    const Parcel parcel = outbox_.Claim("main").value();
    ASSERT_TRUE(outbox_.Offer(parcel));
    outbox_.Acknowledge(parcel, parcel.objects.at(0));
    outbox_.End(parcel.job_id, v1::Delivery::STATE_DELIVERED);
  }

  static std::vector<std::string> Replaced(const v1::JobSpec& spec) {
    std::vector<std::string> names;
    for (const auto& object : spec.dicom_results().replaces()) {
      names.push_back(object.sop_instance_uid());
    }
    return names;
  }

  google::protobuf::RepeatedPtrField<v1::Job> List() { return jobs_.List("local", {}).jobs(); }
  v1::Delivery DeliveryOf(const v1::Job& job) {
    return jobs_.Get("local", job.id()).pacs().delivery();
  }
  bool HasBlobs() { return !std::filesystem::is_empty(folder_ / "blobs"); }

  TemporaryFolder folder_;
  Store store_{folder_.path(), Database::Durability::kRelaxed, MakeTestDatabase()};
  Settings settings_{.rules = {{.min_slices = 2}}};
  Peer peer_{.name = "main", .results_to = "main"};
  Jobs jobs_{store_, {.max_unfinished_jobs = 3, .pacs_routes = {{"main", "main"}}}, Ignore};
  Queue queue_{store_, {.schedule = {.decoded_jobs = 1}}, Ignore};
  Inbox inbox_{store_};
  Outbox outbox_{store_, 5};
};

TEST_F(PacsTest, ASeriesIsCompleteAfterQuietWhileTheGatewayIsUp) {
  Push(1);
  Push(2);
  const double now = Now();
  Dispatcher(store_, jobs_, settings_, Ignore, 0).Run(now);
  Dispatcher restarted(store_, jobs_, settings_, Ignore, now + 1000);
  restarted.Run(now + 1059);
  EXPECT_THAT(List(), IsEmpty());
  restarted.Run(now + 1061);
  restarted.Run(now + 2000);
  EXPECT_EQ(List().size(), 1);
}

TEST_F(PacsTest, ASeriesThatWasTooShortIsChosenOnceItGrows) {
  Push(1);
  EXPECT_EQ(Quiet().id(), "");
  Push(2);
  Quiet();
  EXPECT_EQ(Succeed().inputs_size(), 2);
}

TEST_F(PacsTest, AChosenSeriesGetsANewResultEvenIfItOutgrowsItsRule) {
  settings_.rules[0].max_slices = 2;
  Push(1);
  Push(2);
  const v1::Job first = Quiet();
  Push(3);
  EXPECT_EQ(Quiet().pacs().replaces_job(), first.id());
  EXPECT_EQ(jobs_.Get("local", first.id()).state(), v1::Job::STATE_CANCELLED);
  EXPECT_EQ(DeliveryOf(first).state(), v1::Delivery::STATE_WITHDRAWN);
}

TEST_F(PacsTest, OnlyAChangedImageOrAFailureOfOursMakesAResendCount) {
  Push(1);
  Push(2);
  Quiet();
  queue_.Fail(queue_.Claim(Lane::kFiles, "worker").value(), ToError(Refusal("a gap")));
  EXPECT_FALSE(Push(1));
  EXPECT_FALSE(Push(1, "1.1", "recoded", true));
  EXPECT_EQ(inbox_.CountChanged(), 0);

  EXPECT_TRUE(Push(1, "1.1", "mended"));
  const v1::Job second = Quiet();
  const Lease lease = queue_.Claim(Lane::kFiles, "worker").value();
  ASSERT_EQ(lease.spec.inputs_size(), 2);
  EXPECT_EQ(lease.spec.inputs(0).digest(), Seal("1.1/1mended").digest);
  queue_.Fail(lease, ToError(std::runtime_error("a fault")));
  EXPECT_FALSE(Push(2));
  EXPECT_EQ(Quiet().pacs().replaces_job(), second.id());
}

TEST_F(PacsTest, ANewResultNamesWhatThePeerHasOrMayHave) {
  Push(1);
  Push(2);
  const std::string delivered = Quiet().id();
  EXPECT_THAT(Replaced(Succeed()), IsEmpty());
  Deliver();

  Push(3);
  Quiet();
  EXPECT_THAT(Replaced(Succeed()), ElementsAre(delivered));
  const Parcel never_sent = outbox_.Claim("main").value();

  Push(4);
  const std::string unanswered = Quiet().id();
  EXPECT_FALSE(outbox_.Offer(never_sent));
  EXPECT_THAT(Replaced(Succeed()), ElementsAre(delivered));
  EXPECT_TRUE(outbox_.Offer(outbox_.Claim("main").value()));

  Push(5);
  EXPECT_FALSE(outbox_.Claim("main", Now() + 1000));
  Quiet();
  EXPECT_THAT(Replaced(Succeed()), ElementsAre(delivered, unanswered));
}

TEST_F(PacsTest, RetriesBackOffAndKeepTheirNotice) {
  Push(1);
  Arrival refused = Slice(2, "1.1");
  refused.refusal = "no room";
  inbox_.AddPushed(peer_, refused, {});
  const v1::Job job = Quiet();
  EXPECT_THAT(job.error().message(), HasSubstr("no room"));

  double now = Now();
  for (const double pause_s : {5, 10, 20, 40, 80, 160, 300, 300}) {
    Parcel parcel = outbox_.Claim("main", now).value();
    v1::DicomObject notice;
    notice.set_role("notice");
    notice.set_series_number(parcel.tries);
    outbox_.AddNotice(parcel, notice, Seal(RandomId()));
    EXPECT_EQ(outbox_.Unsent(parcel).at(0).object.series_number(), 1);
    outbox_.PutOff(parcel, "down", now);
    EXPECT_FALSE(outbox_.Claim("main", now + pause_s - 0.1));
    now += pause_s + 0.1;
  }
  EXPECT_EQ(DeliveryOf(job).tries(), 8);
  EXPECT_EQ(BackOffS(5, 1'000'000), 300);
}

TEST_F(PacsTest, ASeriesWaitsForRoomInTheQueue) {
  for (const std::string series : {"1", "2", "3", "4"}) {
    Push(1, series);
    Push(2, series);
  }
  EXPECT_EQ(Quiet().pacs().series_uid(), "3");
  Succeed();
  EXPECT_EQ(Quiet().pacs().series_uid(), "4");
}

TEST_F(PacsTest, NothingExpiresBeforeItIsDeliveredOrGivenUp) {
  Push(1);
  Push(2);
  Push(1, "too short");
  const v1::Job job = Quiet();
  Succeed();
  settings_.keep_s = kDayS;
  jobs_.Sweep({.max_age_s = 1, .max_bytes = 1}, Now() + 6 * kDayS);
  Expire(store_, jobs_, settings_, Now() + 6 * kDayS);
  EXPECT_EQ(outbox_.Backlogs()["main"].pending, 1);
  Expire(store_, jobs_, settings_, Now() + 8 * kDayS);
  EXPECT_EQ(DeliveryOf(job).state(), v1::Delivery::STATE_FAILED);
  Expire(store_, jobs_, settings_, Now() + 9 * kDayS);
  EXPECT_THAT(List(), IsEmpty());
  EXPECT_FALSE(HasBlobs());
}

TEST_F(PacsTest, DeletingAJobRemovesItsSeriesUnlessThatIsGrowing) {
  Push(1);
  Push(2);
  const v1::Job first = Quiet();
  Push(3);
  jobs_.Delete("local", first.id());
  const v1::Job second = Quiet();
  EXPECT_EQ(Succeed().inputs_size(), 3);
  jobs_.Delete("local", second.id());
  EXPECT_FALSE(HasBlobs());
}

TEST_F(PacsTest, AFetchHoldsUpNoOtherJobAndIsNotSkippedByARestart) {
  v1::JobSpec spec;
  spec.mutable_vertebrae();
  spec.mutable_pacs()->set_peer("main");
  spec.mutable_pacs()->set_series_uid("1.9");
  const std::string id = jobs_.Create("local", spec).id();
  queue_.Claim(Lane::kPacs, "gateway").value();
  Push(1);
  Push(2);
  Quiet();
  queue_.Recover();
  queue_.Advance(queue_.Claim(Lane::kFiles, "worker").value(), Lane::kCpu);
  EXPECT_TRUE(queue_.Claim(Lane::kCpu, "worker"));
  EXPECT_EQ(queue_.Claim(Lane::kPacs, "gateway").value().job_id, id);
}

TEST_F(PacsTest, WhateverTheOrderOfEventsTheLastDeliveryIsOfTheWholeSeries) {
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const std::string series = std::to_string(seed);
    std::set<int> sent = {0, 1};
    for (const int number : sent) Push(number, series);
    std::optional<Parcel> last;
    const auto deliver = [&] {
      const std::optional<Parcel> parcel = outbox_.Claim("main");
      if (!parcel) return;
      EXPECT_EQ(parcel->spec.inputs_size(), std::ssize(sent));
      EXPECT_EQ(Replaced(parcel->spec),
                last ? std::vector{last->job_id} : std::vector<std::string>());
      ASSERT_TRUE(outbox_.Offer(*parcel));
      outbox_.Acknowledge(*parcel, parcel->objects.at(0));
      outbox_.End(parcel->job_id, v1::Delivery::STATE_DELIVERED);
      last = parcel;
    };
    const auto work = [&] {
      if (queue_.Count(Lane::kFiles, v1::Job::STATE_QUEUED) > 0) Succeed();
    };
    for (int step = 0; step < 30; ++step) {
      const int number = static_cast<int>(random() % 8);
      const auto event = random() % 4;
      if (event == 0) {
        EXPECT_EQ(Push(number, series), sent.insert(number).second);
      }
      if (event == 1) Quiet();
      if (event == 2) work();
      if (event == 3) deliver();
    }
    Quiet();
    work();
    deliver();
    EXPECT_EQ(last.value().spec.inputs_size(), std::ssize(sent)) << seed;
  }
}

}  // namespace
}  // namespace tomoseg::pacs
