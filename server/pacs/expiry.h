#pragma once

#include "server/jobs/jobs.h"
#include "server/pacs/settings.h"

namespace tomoseg::pacs {

/// Gives up deliveries, and removes the jobs and series of peers, when their time has come. The
/// server runs it even with the gateway off, so that no patient's data stays for ever.
void Expire(Store& store, Jobs& jobs, const Settings& settings, double now = Now());

}  // namespace tomoseg::pacs
