#include "engine/dicom/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/sha256.h"
#include "engine/cpu/executor.h"
#include "engine/dicom/frame_decoder.h"

namespace tomoseg::dicom {
namespace {

/// The files of one series.
using Members = std::vector<Instance*>;

/// A digest of an instance's values, whatever its transfer syntax. Marks one that is damaged.
std::string DigestValues(Instance& instance) {
  Sha256 digest;
  FrameDecoder decoder(instance);
  std::vector<float> values;
  try {
    for (int64_t frame = 0; frame < std::ssize(instance.frames); ++frame) {
      decoder.Decode(frame, values);
      digest.Add(std::as_bytes(std::span(values)));
    }
  } catch (const Refusal& refusal) {
    instance.skip = SkipReason::kUnreadable;
    instance.fault = refusal.what();
  }
  return digest.Finish();
}

/// Anonymisers give different slices one UID, or none, so a resent instance is one that repeats
/// another's UID, place, time and values.
void MarkResent(const Members& members) {
  const auto identity = [](const Instance& instance) {
    const Frame& frame = instance.frames.front();
    const Vec3 at = frame.position_mm;
    return std::tuple(instance.sop_instance_uid, at.x, at.y, at.z, frame.acquisition, frame.times);
  };
  std::map<decltype(identity(*members.front())), Members> alike;
  for (Instance* instance : members) {
    if (!instance->skip) alike[identity(*instance)].push_back(instance);
  }
  std::vector<Members> suspects;
  for (auto& [key, copies] : alike) {
    if (copies.size() > 1) suspects.push_back(std::move(copies));
  }
  ParallelRanges(std::ssize(suspects), [&](int64_t begin, int64_t end) {
    for (const Members& copies : std::span(suspects).subspan(begin, end - begin)) {
      std::vector<std::string> digests;
      for (Instance* copy : copies) {
        const std::string digest = DigestValues(*copy);
        if (copy->skip) continue;
        if (std::ranges::count(digests, digest) > 0) copy->skip = SkipReason::kResent;
        digests.push_back(digest);
      }
    }
  });
}

/// Reformatted series often begin with a picture of where their planes lie, and do not call it a
/// localizer. It is the one image that cuts across all the others.
void MarkUndeclaredLocalizer(Members members) {
  constexpr size_t kFewestImages = 4;
  constexpr double kCosineOf30Degrees = 0.866;
  std::erase_if(members, [](const Instance* instance) { return instance->skip.has_value(); });
  if (members.size() < kFewestImages) return;
  for (const Instance* reference : {members[0], members[1]}) {
    Members across;
    std::ranges::copy_if(members, std::back_inserter(across), [&](const Instance* other) {
      return std::abs(Dot(reference->frames[0].Normal(), other->frames[0].Normal())) <
             kCosineOf30Degrees;
    });
    if (across.size() == 1 && across[0]->frames.size() == 1) {
      across[0]->skip = SkipReason::kLocalizer;
    }
  }
}

/// Lets a sound copy of an instance stand in for a damaged one.
void MarkReplaced(std::span<Instance> instances) {
  std::map<std::string, int> sound_copies;
  for (const Instance& instance : instances) {
    if (!instance.skip) ++sound_copies[instance.sop_instance_uid];
  }
  for (Instance& instance : instances) {
    if (instance.skip == SkipReason::kUnreadable && !instance.sop_instance_uid.empty() &&
        sound_copies[instance.sop_instance_uid] == 1) {
      instance.skip = SkipReason::kReplaced;
    }
  }
}

bool AreCopies(const Instance& a, const Instance& b) {
  return a.sop_instance_uid == b.sop_instance_uid &&
         MappedFile(a.path).text() == MappedFile(b.path).text();
}

std::string FaultOf(const Instance& instance) {
  return instance.fault + " (`tomoseg inspect` names the file)";
}

/// Takes the usable members. The series has no `first` if none of them is meant to be a slice.
Series Gather(const Members& members) {
  Series series;
  std::set<std::pair<std::string, std::string>> subjects;
  for (Instance* member : members) {
    if (!member->skip || member->skip == SkipReason::kOtherModality) {
      subjects.emplace(member->patient_id, member->modality);
    }
    if (member->skip && member->skip != SkipReason::kUnreadable) continue;
    const auto instance = std::make_shared<const Instance>(std::move(*member));
    if (!series.first) series.first = instance;
    if (instance->skip) {
      series.fault = FaultOf(*instance);
      continue;
    }
    for (int64_t frame = 0; frame < std::ssize(instance->frames); ++frame) {
      series.frames.push_back({instance, frame});
    }
  }
  if (subjects.size() > 1) series.fault = "the slices of the series differ in patient or modality";
  return series;
}

}  // namespace

std::vector<FrameRef> Series::FramesOf(std::optional<int> acquisition) const {
  std::vector<FrameRef> chosen;
  std::ranges::copy_if(frames, std::back_inserter(chosen), [&](const FrameRef& frame) {
    return !acquisition || frame->acquisition == acquisition;
  });
  return chosen;
}

Catalogue SortIntoSeries(std::vector<Instance> instances) {
  std::map<std::string, Members> members_by_key;
  for (Instance& instance : instances) {
    if (instance.series_key) members_by_key[*instance.series_key].push_back(&instance);
  }
  for (const auto& [key, members] : members_by_key) {
    MarkResent(members);
    MarkUndeclaredLocalizer(members);
  }
  MarkReplaced(instances);

  Catalogue catalogue;
  for (const Instance& instance : instances) {
    if (instance.skip) catalogue.skipped.push_back({instance.origin, *instance.skip});
    if (instance.skip == SkipReason::kSegmentation &&
        std::ranges::none_of(catalogue.segmentations,
                             [&](const Instance& other) { return AreCopies(instance, other); })) {
      catalogue.segmentations.push_back(instance);
    }
    if (instance.skip == SkipReason::kUnreadable && !instance.series_key) {
      catalogue.fault = FaultOf(instance);
    }
  }
  for (const auto& [key, members] : members_by_key) {
    if (Series series = Gather(members); series.first)
      catalogue.series.push_back(std::move(series));
  }
  return catalogue;
}

}  // namespace tomoseg::dicom
