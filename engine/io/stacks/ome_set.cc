#include "engine/io/stacks/ome_set.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "engine/io/stacks/ome.h"
#include "engine/io/stacks/tiff_file.h"

namespace tomoseg::stacks {
namespace {

/// That of an OME-TIFF or of a companion file; empty for any other file.
std::string XmlOf(const std::filesystem::path& path) {
  constexpr size_t kMostBytes = size_t{256} << 20;
  if (File(path).Size() == 0) return {};
  const MappedFile file(path);
  if (!IsTiff(file.text())) {
    const std::string_view text = file.text().substr(0, kMostBytes);
    return std::string(IsOme(text) ? text : "");
  }
  const std::vector<std::string> descriptions = ReadTiffFile(path).descriptions;
  const auto found = std::ranges::find_if(descriptions, IsOme);
  return found != descriptions.end() ? *found : "";
}

bool Parse(std::string_view xml, pugi::xml_document& document) {
  return document.load_buffer(xml.data(), xml.size(),
                              pugi::parse_default | pugi::parse_trim_pcdata);
}

std::string UuidOf(const pugi::xml_document& document) {
  return document.document_element().attribute("UUID").value();
}

}  // namespace

OmeSet::OmeSet(std::vector<Page> pages, std::string_view description, const InputFile& own,
               std::span<const InputFile> sent)
    : own_(own), sent_(sent), pages_{{own.path, std::move(pages)}} {
  if (!Parse(description, document_)) RefuseDamagedOme();
  own_uuid_ = UuidOf(document_);
  if (const pugi::xml_node elsewhere = ChildOf(root(), "BinaryOnly")) {
    const InputFile& holder =
        Find(elsewhere.attribute("MetadataFile").value(), elsewhere.attribute("UUID").value());
    if (!Parse(XmlOf(holder.path), document_)) RefuseDamagedOme();
  } else if (own_uuid_.empty()) {
    // A file that does not tell its UUID is the one that comes first.
    const pugi::xml_node pixels = ChildOf(ChildOf(root(), "Image"), "Pixels");
    own_uuid_ = ChildOf(ChildOf(pixels, "TiffData"), "UUID").child_value();
  }
}

std::span<const Page> OmeSet::PagesOf(pugi::xml_node tiff_data) {
  const pugi::xml_node uuid = ChildOf(tiff_data, "UUID");
  const bool is_own = !uuid || (!own_uuid_.empty() && uuid.child_value() == own_uuid_);
  const InputFile& file =
      is_own ? own_ : Find(uuid.attribute("FileName").value(), uuid.child_value());
  std::vector<Page>& pages = pages_[file.path];
  if (pages.empty()) pages = ReadTiffFile(file.path).pages;
  return pages;
}

const InputFile& OmeSet::Find(const std::string& name, const std::string& uuid) {
  if (by_name_.empty()) {
    for (const InputFile& file : sent_) by_name_[file.name] = &file;
  }
  const std::string beside =
      (std::filesystem::path(own_.name).parent_path() / name).lexically_normal();
  if (!name.empty() && by_name_.contains(beside)) return *by_name_.at(beside);
  if (by_uuid_.empty()) {
    for (const InputFile& file : sent_) {
      pugi::xml_document document;
      Parse(XmlOf(file.path), document);
      by_uuid_[UuidOf(document)] = &file;
    }
  }
  if (!uuid.empty() && by_uuid_.contains(uuid)) return *by_uuid_.at(uuid);
  throw Refusal(
      "the OME-TIFF continues in a file that was not sent: send the folder with them all");
}

std::vector<pugi::xml_node> ChildrenOf(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> children;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) children.push_back(child);
  }
  return children;
}

pugi::xml_node ChildOf(pugi::xml_node parent, std::string_view name) {
  const std::vector<pugi::xml_node> children = ChildrenOf(parent, name);
  return children.empty() ? pugi::xml_node() : children.front();
}

void RefuseDamagedOme() { throw Refusal("the OME-TIFF's description is damaged or incomplete"); }

}  // namespace tomoseg::stacks
