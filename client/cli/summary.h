#pragma once

// Parts of a report, for people.

#include <span>

#include "client/client.h"
#include "tomoseg/v1/report.pb.h"

namespace tomoseg {

/// What inspecting `files` found, on standard output.
void PrintContents(const v1::Report& report, std::span<const LocalInput> files);

/// The doubtful vertebrae and the notes, on standard error.
void PrintNotes(const v1::Report& report);

}  // namespace tomoseg
