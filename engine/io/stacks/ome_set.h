#pragma once

#include <map>
#include <pugixml.hpp>

#include "engine/core/volume_source.h"
#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

/// The files of an OME-TIFF, and the XML that describes them.
class OmeSet {
 public:
  /// The arguments are as for OmeStack. `sent` must outlive this.
  OmeSet(std::vector<Page> pages, std::string_view description, const InputFile& own,
         std::span<const InputFile> sent);

  pugi::xml_node root() const { return document_.document_element(); }

  /// Of the file that a TiffData element names. Throws a Refusal if that was not sent.
  std::span<const Page> PagesOf(pugi::xml_node tiff_data);

 private:
  /// By its name, or else by its UUID, since files get renamed.
  const InputFile& Find(const std::string& name, const std::string& uuid);

  InputFile own_;
  std::string own_uuid_;
  std::span<const InputFile> sent_;
  std::map<std::string, const InputFile*> by_name_;
  /// Filled when a name is first not found.
  std::map<std::string, const InputFile*> by_uuid_;
  std::map<std::filesystem::path, std::vector<Page>> pages_;
  pugi::xml_document document_;
};

/// These ignore a namespace's prefix.
std::vector<pugi::xml_node> ChildrenOf(pugi::xml_node parent, std::string_view name);
pugi::xml_node ChildOf(pugi::xml_node parent, std::string_view name);

[[noreturn]] void RefuseDamagedOme();

}  // namespace tomoseg::stacks
