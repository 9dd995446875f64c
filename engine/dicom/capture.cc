// The Secondary Capture Image IOD, PS3.3 A.8.1.

#include "engine/dicom/capture.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include <cstring>

#include "engine/dicom/new_object.h"
#include "engine/dicom/notice.h"
#include "engine/ops/caption.h"
#include "engine/ops/text.h"

namespace tomoseg {
namespace {

using dicom::NewObject;

void AddPicture(dicom::Item dataset, const Picture& picture) {
  dataset.Set(DCM_ImageType, R"(DERIVED\SECONDARY)")
      .Set(DCM_ConversionType, "SYN")
      .Set(DCM_BurnedInAnnotation, "NO")  // Nothing that identifies the patient.
      .SetEmpty(DCM_PatientOrientation)
      .SetEmpty(DCM_Laterality)
      .Set(DCM_Columns, picture.width)
      .Set(DCM_Rows, picture.height)
      .Set(DCM_SamplesPerPixel, 3)
      .Set(DCM_PhotometricInterpretation, "RGB")
      .Set(DCM_PlanarConfiguration, "0")
      .Set(DCM_BitsAllocated, 8)
      .Set(DCM_BitsStored, 8)
      .Set(DCM_HighBit, 7)
      .Set(DCM_PixelRepresentation, "0");
  const std::span bytes = std::as_bytes(std::span(picture.pixels));
  std::memcpy(dataset.AddPixels(std::ssize(bytes)).data(), bytes.data(), bytes.size());
}

Picture DrawNotice(std::string_view title, std::span<const std::string> sentences) {
  constexpr int kSidePixels = 768, kMarginPixels = 40, kTitleScale = 4, kScale = 3;
  Picture picture{kSidePixels, kSidePixels};
  picture.pixels.assign(size_t{kSidePixels} * kSidePixels, kBackdropColour);
  int top = kMarginPixels;
  const auto add = [&](std::string_view text, Rgb colour, int scale) {
    for (const std::string& line : WrapText(text, kSidePixels - 2 * kMarginPixels, scale)) {
      DrawText(picture, kMarginPixels, top, line, colour, scale);
      top += kTextLinePixels * scale;
    }
    top += kTextLinePixels * kScale / 2;
  };
  add(title, {255, 190, 40}, kTitleScale);
  for (const std::string& sentence : sentences) add(sentence, {235, 235, 235}, kScale);
  return picture;
}

}  // namespace

DicomObject WriteCapture(const Picture& picture, const std::filesystem::path& source,
                         const Heading& heading, const std::filesystem::path& target) {
  const NewObject object(NewObject::kPicture, source, heading);
  AddPicture(object.dataset(), picture);
  return object.Save(target);
}

DicomObject WriteNotice(const std::filesystem::path& instance, std::string_view cause,
                        std::span<const DicomObject> replaces,
                        const std::filesystem::path& target) {
  const Heading heading{fmt::format("no result ({})", cause), {replaces.begin(), replaces.end()}};
  const NewObject object(NewObject::kNotice, instance, heading);
  const std::optional<int32_t> number = object.source_series_number();
  const std::string title = fmt::format("{} has no result for {}", dicom::kProductName,
                                        number ? fmt::format("series {}", *number) : "a series");
  std::vector<std::string> sentences;
  if (!replaces.empty()) sentences.push_back(fmt::format("This notice {}.", heading.Replacement()));
  sentences.push_back(fmt::format("Cause: {}", cause));
  AddPicture(object.dataset(), DrawNotice(title, sentences));
  object.dataset().SetText(DCM_ImageComments,
                           fmt::format("{}. {}", title, fmt::join(sentences, " ")));
  return object.Save(target);
}

}  // namespace tomoseg
