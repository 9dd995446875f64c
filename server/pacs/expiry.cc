#include "server/pacs/expiry.h"

#include <spdlog/spdlog.h>

#include "server/pacs/inbox.h"
#include "server/pacs/outbox.h"

namespace tomoseg::pacs {

void Expire(Store& store, Jobs& jobs, const Settings& settings, double now) {
  for (const Row& row :
       store.database().Query("SELECT id FROM pacs_jobs JOIN jobs ON id = job WHERE state > 2 AND "
                              "delivery != 1 AND changed_at < ?1 AND coalesce(ended_at, 0) < ?1",
                              {now - settings.keep_s})) {
    jobs.Expire(row[0].Text());
  }
  Inbox(store).Sweep(now - settings.keep_s);
  for (const std::string& id :
       Outbox(store, settings.first_retry_s).GiveUp(now - settings.give_up_s)) {
    spdlog::error("job {} will not be delivered: its time for retries is over", id);
  }
}

}  // namespace tomoseg::pacs
