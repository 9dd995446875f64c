// Islands and holes: small pieces that take the label around them.

#include <algorithm>
#include <map>

#include "engine/cleanup/cleanup.h"
#include "engine/cleanup/pieces.h"

namespace tomoseg {
namespace {

using cleanup::Contact;
using cleanup::Frame;
using cleanup::Piece;
using cleanup::Pieces;

/// Calls `body(piece, its contacts)` for each piece that has some.
template <typename Body>
void ForEachPiece(std::span<const Contact> contacts, const Body& body) {
  while (!contacts.empty()) {
    const uint32_t piece = contacts.front().piece;
    const auto end = std::ranges::find_if(contacts, [&](Contact c) { return c.piece != piece; });
    body(piece, std::span(contacts.begin(), end));
    contacts = {end, contacts.end()};
  }
}

std::vector<Label> LabelsOf(std::span<const Piece> pieces) {
  std::vector<Label> labels(pieces.size());
  std::ranges::transform(pieces, labels.begin(), &Piece::label);
  return labels;
}

int64_t RemoveFrameIslands(const Frame& frame, double share) {
  const Pieces pieces(frame);
  std::vector<int64_t> largest(kLabelCount);
  for (const Piece& piece : pieces.all()) {
    largest[piece.label] = std::max(largest[piece.label], piece.voxels);
  }
  std::vector<uint8_t> is_island(pieces.all().size());
  std::ranges::transform(pieces.all(), is_island.begin(), [&](const Piece& piece) {
    return piece.label != 0 && !piece.has_seed && piece.voxels < share * largest[piece.label];
  });

  // From the outside in, since an island may touch nothing but other islands.
  std::vector<Label> labels = LabelsOf(pieces.all());
  for (std::vector<Contact> contacts = pieces.ContactsOf(is_island); !contacts.empty();) {
    std::vector<uint32_t> settled;
    ForEachPiece(contacts, [&](uint32_t island, std::span<const Contact> around) {
      std::map<Label, double> area_mm2;
      for (const Contact& contact : around) {
        if (is_island[contact.other] == 0) area_mm2[labels[contact.other]] += contact.area_mm2;
      }
      if (area_mm2.empty()) return;
      labels[island] =
          std::ranges::max_element(area_mm2, {}, [](auto a) { return a.second; })->first;
      settled.push_back(island);
    });
    for (const uint32_t island : settled) is_island[island] = 0;
    std::erase_if(contacts, [&](Contact contact) { return is_island[contact.piece] == 0; });
  }
  return pieces.Relabel(labels);
}

int64_t FillFrameHoles(const Frame& frame, double share) {
  const Pieces pieces(frame);
  std::vector<int64_t> voxels(kLabelCount);
  for (const Piece& piece : pieces.all()) voxels[piece.label] += piece.voxels;
  std::vector<uint8_t> is_enclosed(pieces.all().size());
  std::ranges::transform(pieces.all(), is_enclosed.begin(), [](const Piece& piece) {
    return piece.label == 0 && !piece.has_seed && !piece.on_edge;
  });

  std::vector<Label> labels = LabelsOf(pieces.all());
  ForEachPiece(pieces.ContactsOf(is_enclosed), [&](uint32_t hole, std::span<const Contact> around) {
    const Label wall = labels[around.front().other];
    if (pieces.all()[hole].voxels < share * voxels[wall] &&
        std::ranges::all_of(around, [&](Contact c) { return labels[c.other] == wall; })) {
      labels[hole] = wall;
    }
  });
  return pieces.Relabel(labels);
}

}  // namespace

int64_t RemoveIslands(Volume<Label>& labels, std::span<const Seed> seeds, double share) {
  return cleanup::SumOverFrames(
      labels, seeds, [&](const Frame& frame) { return RemoveFrameIslands(frame, share); });
}

int64_t FillHoles(Volume<Label>& labels, std::span<const Seed> seeds, double share) {
  return cleanup::SumOverFrames(labels, seeds,
                                [&](const Frame& frame) { return FillFrameHoles(frame, share); });
}

}  // namespace tomoseg
