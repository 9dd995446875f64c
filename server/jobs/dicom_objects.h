#pragma once

// Between the engine's DicomObject and the API's.

#include <string>
#include <vector>

#include "engine/dicom/own_objects.h"
#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

inline v1::DicomObject ToMessage(const DicomObject& object, const std::string& role) {
  v1::DicomObject message;
  message.set_role(role);
  message.set_sop_class_uid(object.sop_class_uid);
  message.set_sop_instance_uid(object.sop_instance_uid);
  message.set_series_uid(object.series_uid);
  message.set_study_uid(object.study_uid);
  message.set_series_number(object.series_number);
  return message;
}

inline std::vector<DicomObject> ReplacedObjects(const v1::JobSpec& spec) {
  std::vector<DicomObject> objects;
  for (const v1::DicomObject& old : spec.dicom_results().replaces()) {
    objects.push_back({old.sop_class_uid(), old.sop_instance_uid(), old.series_uid(),
                       old.study_uid(), old.series_number()});
  }
  return objects;
}

}  // namespace tomoseg
