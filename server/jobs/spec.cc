#include "server/jobs/spec.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "engine/walk/options.h"
#include "server/jobs/readings.h"

namespace tomoseg {
namespace {

std::set<std::string> InputRoles(const v1::JobSpec& spec) {
  switch (spec.kind_case()) {
    case v1::JobSpec::kSeeded:
      return {"image", "seeds"};
    case v1::JobSpec::kCorrect:
      return {"seeds"};
    case v1::JobSpec::kRefine:
      return {"image", "labels"};
    case v1::JobSpec::kTrack:
      return {"image", "start"};
    case v1::JobSpec::kVertebrae:
    case v1::JobSpec::kInspect:
    case v1::JobSpec::kConvert:
      return {"image"};
    case v1::JobSpec::kExample:
      return {};
    case v1::JobSpec::KIND_NOT_SET:
      break;
  }
  throw Refusal("the spec has no kind of job that this server knows");
}

/// A newer client's option must not be ignored in silence.
void RefuseUnknown(const google::protobuf::Message& message) {
  using google::protobuf::FieldDescriptor;
  const auto& reflection = *message.GetReflection();
  if (!reflection.GetUnknownFields(message).empty()) {
    throw Refusal(fmt::format("the {} has a field that this server does not know",
                              message.GetDescriptor()->name()));
  }
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool many = field->is_repeated();
    for (int i = 0; i < (many ? reflection.FieldSize(message, field) : 1); ++i) {
      if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
        RefuseUnknown(many ? reflection.GetRepeatedMessage(message, field, i)
                           : reflection.GetMessage(message, field));
      } else if (field->type() == FieldDescriptor::TYPE_ENUM) {
        const int value = many ? reflection.GetRepeatedEnumValue(message, field, i)
                               : reflection.GetEnumValue(message, field);
        if (field->enum_type()->FindValueByNumber(value) == nullptr) {
          throw Refusal(fmt::format("this server knows no {} {}", field->name(), value));
        }
      }
    }
  }
}

void CheckTrack(const v1::TrackSpec& track) {
  if (!track.has_start()) throw Refusal("say which step is labelled with --from");
  const bool contradicts =
      (track.direction() == v1::TrackSpec::DIRECTION_FORWARD && track.end() < track.start()) ||
      (track.direction() == v1::TrackSpec::DIRECTION_BACKWARD && track.end() > track.start());
  if (track.has_end() && contradicts) {
    throw Refusal(fmt::format("--to {} lies on the other side of --from {} than --direction says",
                              track.end(), track.start()));
  }
}

}  // namespace

std::string KindOf(const v1::JobSpec& spec) {
  return v1::JobSpec::descriptor()->FindFieldByNumber(spec.kind_case())->name();
}

void CheckSpec(const v1::JobSpec& spec) {
  const std::set<std::string> wanted = InputRoles(spec);
  RefuseUnknown(spec);
  if (spec.request_id().size() > 128) throw Refusal("a request id has at most 128 bytes");
  if (spec.inputs_size() > kMaxInputFiles) {
    throw Refusal(fmt::format("a job has at most {} files", kMaxInputFiles));
  }
  std::set<std::string> given;
  for (const v1::Input& input : spec.inputs()) given.insert(input.role());
  if (spec.has_pacs() && !(wanted.contains("image") && given.insert("image").second)) {
    throw Refusal("a series from a peer takes the place of the input \"image\"");
  }
  if (spec.has_convert()) given.erase("reference");  // It is optional.
  if (spec.has_example() && spec.format() == v1::FORMAT_DICOM) {
    throw Refusal("the example has no series, and so cannot be DICOM");
  }
  if (spec.has_surfaces() && (spec.has_example() || spec.has_inspect())) {
    throw Refusal("this kind of job has no labels, and so no surfaces");
  }
  if (given != wanted) {
    throw Refusal(fmt::format("the inputs of a {} job have the roles [{}]", KindOf(spec),
                              fmt::join(wanted, ", ")));
  }
  CheckReadings(spec);
  if (spec.has_track()) CheckTrack(spec.track());
  const v1::DicomChoice& choice = spec.dicom();
  if (spec.has_correct() &&
      (!choice.series_uid().empty() || choice.has_acquisition() || choice.fill_gaps())) {
    throw Refusal("a correction has the earlier job's image, and cannot choose another series");
  }
  if (spec.seeded().walks() > kMaxWalks || spec.seeded().steps() > kMaxSteps) {
    throw Refusal(fmt::format("the limits are {} walks of {} steps", kMaxWalks, kMaxSteps));
  }
}

}  // namespace tomoseg
