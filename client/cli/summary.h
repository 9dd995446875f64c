#pragma once

// Parts of a report, for people.

#include <span>
#include <string>

#include "client/client.h"
#include "tomoseg/v1/report.pb.h"

namespace tomoseg {

/// Text from a file must not steer the terminal.
std::string Printable(std::string text);

/// What inspecting `files` found, on standard output.
void PrintContents(const v1::Report& report, std::span<const LocalInput> files);

/// What to know about a job that has succeeded, and what to check or do next, on standard error.
void PrintSummary(const v1::Job& job);

}  // namespace tomoseg
