#include "engine/ops/text.h"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <sstream>

namespace tomoseg {
namespace {

/// The font has only the printable characters of ASCII, and does not check.
std::string Printable(std::string_view text) {
  std::string printable;
  for (const unsigned char byte : text) {
    const bool continues_a_character = (byte & 0xc0) == 0x80;
    if (continues_a_character) continue;
    printable += static_cast<char>(byte < ' ' ? ' ' : byte > '~' ? '?' : byte);
  }
  return printable;
}

}  // namespace

void DrawText(Picture& picture, int x, int y, std::string_view text, Rgb colour, int scale) {
  struct Vertex {
    float x, y, z;
    std::array<uint8_t, 4> colour;
  };
  using Stroke = std::array<Vertex, 4>;  // Clockwise from the top left.
  constexpr int kMostStrokes = 32;       // Of one character.
  std::string printable = Printable(text);
  std::vector<Stroke> strokes(printable.size() * kMostStrokes);
  strokes.resize(stb_easy_font_print(0, 0, printable.data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof(Stroke))));
  const auto pixels = [&](float length) { return static_cast<int>(length) * scale; };
  for (const Stroke& stroke : strokes) {
    FillRectangle(picture, x + pixels(stroke[0].x), y + pixels(stroke[0].y),
                  pixels(stroke[2].x - stroke[0].x), pixels(stroke[2].y - stroke[0].y), colour);
  }
}

int TextWidth(std::string_view text, int scale) {
  return stb_easy_font_width(Printable(text).data()) * scale;
}

std::vector<std::string> WrapText(std::string_view text, int width, int scale) {
  std::vector<std::string> lines;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    if (!lines.empty() && TextWidth(lines.back() + ' ' + word, scale) <= width) {
      (lines.back() += ' ') += word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

void FillRectangle(Picture& picture, int x, int y, int width, int height, Rgb colour) {
  for (int row = std::max(y, 0); row < std::min(y + height, picture.height); ++row) {
    for (int column = std::max(x, 0); column < std::min(x + width, picture.width); ++column) {
      picture.pixels[static_cast<size_t>(row) * picture.width + column] = colour;
    }
  }
}

}  // namespace tomoseg
