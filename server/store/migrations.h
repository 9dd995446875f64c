#pragma once

#include "server/store/database.h"

namespace tomoseg {

/// Creates the tables, or brings those of an earlier version up to date. Any number of nodes may do
/// so at once. Throws a Refusal for a later version, unless it is PostgreSQL's and has only added
/// to what this program knows.
void Migrate(Database& database);

}  // namespace tomoseg
