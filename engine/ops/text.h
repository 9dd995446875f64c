#pragma once

// Lettering for pictures, in a small built-in font. A character outside ASCII shows as "?".

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/picture.h"

namespace tomoseg {

/// From one line of text to the next, in pixels at scale 1. Capitals fill the top 7 of them.
inline constexpr int kTextLinePixels = 12;

/// Draws one line with its top left corner at (x, y), `scale` times the font's size. Whatever falls
/// outside the picture is left out.
void DrawText(Picture& picture, int x, int y, std::string_view text, Rgb colour, int scale = 2);

/// In pixels.
int TextWidth(std::string_view text, int scale = 2);

/// Breaks `text` at spaces into lines no wider than `width`, apart from single words that are.
std::vector<std::string> WrapText(std::string_view text, int width, int scale = 2);

/// Whatever falls outside the picture is left out.
void FillRectangle(Picture& picture, int x, int y, int width, int height, Rgb colour);

}  // namespace tomoseg
