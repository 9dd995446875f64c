#include "engine/io/amira_header.h"

#include <map>

#include "base/error.h"
#include "engine/io/byte_stream.h"
#include "engine/io/text.h"

namespace tomoseg::amira {
namespace {

constexpr size_t kMostHeaderBytes = size_t{16} << 20;
constexpr int kMostDepth = 32;

[[noreturn]] void RefuseDamaged() { throw Refusal("the Amira header is damaged"); }

class Parser {
 public:
  explicit Parser(std::string_view file) : text_(file.substr(0, kMostHeaderBytes)) {}

  Preamble Parse() {
    Preamble preamble;
    const std::string_view first_line = Until("\n");
    if (first_line.find("BINARY-LITTLE-ENDIAN") != std::string_view::npos) {
      preamble.encoding = Preamble::Encoding::kLittleEndian;
    } else if (first_line.find("BINARY") != std::string_view::npos) {
      preamble.encoding = Preamble::Encoding::kBigEndian;
    } else if (first_line.find("ASCII") == std::string_view::npos) {
      RefuseDamaged();
    }
    for (SkipBlankLines(); !Take('@'); SkipBlankLines()) ParseStatement(preamble);

    const auto first = streams_.find(Integer(Until("#\n")));
    if (first == streams_.end()) RefuseDamaged();
    Until("\n");
    preamble.first = first->second;
    preamble.data_offset = at_ + 1;
    preamble.stream_count = streams_.size();
    return preamble;
  }

 private:
  char Peek() const {
    if (at_ >= text_.size()) RefuseTruncated();
    return text_[at_];
  }

  bool Take(char c) {
    if (Peek() != c) return false;
    ++at_;
    return true;
  }

  /// Moves to the first of `stops`, and returns what it passed.
  std::string_view Until(std::string_view stops) {
    const size_t begin = std::exchange(at_, text_.find_first_of(stops, at_));
    Peek();
    return text_.substr(begin, at_ - begin);
  }

  void SkipAny(std::string_view skipped) { at_ = text_.find_first_not_of(skipped, at_); }

  /// And comments.
  void SkipBlankLines() {
    for (SkipAny(" \t\r\n,"); Peek() == '#'; SkipAny(" \t\r\n,")) Until("\n");
  }

  static int64_t Integer(std::string_view text) {
    const std::optional<int64_t> number = ParseInteger(text);
    if (!number || *number < 0) RefuseDamaged();
    return *number;
  }

  /// A word, or a string in quotes.
  std::string Token() {
    if (!Take('"')) return std::string(Until(" \t\r\n,{}\""));
    std::string token;
    while (true) {
      token += Until("\\\"");
      if (Take('"')) return token;
      ++at_;
      if (Peek() == '\\' || (Peek() == '"' && !QuoteEndsParameter())) {
        token += text_[at_++];
      } else {
        token += '\\';
      }
    }
  }

  /// A Windows folder may end in a backslash that escapes nothing.
  bool QuoteEndsParameter() const {
    const std::string_view rest = text_.substr(at_ + 1, 80);
    const bool ends_line = rest.starts_with('\n') || rest.starts_with("\r\n");
    return rest.starts_with(",\n") || rest.starts_with(",\r\n") ||
           (ends_line && Trimmed(rest).starts_with('}'));
  }

  void ParseStatement(Preamble& preamble) {
    const std::string word = Token();
    if (word.empty()) RefuseDamaged();
    SkipAny(" \t");
    if (word == "Parameters" || word == "Materials") {
      SkipBlankLines();
      if (!Take('{')) RefuseDamaged();
      std::vector<Parameter>& children = preamble.parameters.children;
      ParseBlock(word == "Parameters" ? preamble.parameters
                                      : children.emplace_back(Parameter{word, "", true}),
                 1);
    } else if (Take('{')) {
      ParseStream(word);
    } else if (word == "define" && Token() == "Lattice") {
      preamble.lattice.clear();
      for (SkipAny(" \t\r"); Peek() != '\n' && Peek() != '#'; SkipAny(" \t\r")) {
        preamble.lattice.push_back(Integer(Token()));
      }
    } else {
      Until("\n");
    }
  }

  /// From after the opening brace.
  void ParseBlock(Parameter& block, int depth) {
    if (depth > kMostDepth) RefuseDamaged();
    for (SkipBlankLines(); !Take('}'); SkipBlankLines()) {
      Parameter& parameter = block.children.emplace_back();
      parameter.name = Token();
      std::string& value = parameter.value;
      for (SkipAny(" \t\r"); std::string_view("\n,{}#").find(Peek()) == std::string_view::npos;
           SkipAny(" \t\r")) {
        if (!value.empty()) value += ' ';
        value += Token();
      }
      if (value.empty()) SkipBlankLines();
      if (!Take('{')) continue;
      if (!value.empty()) parameter.name += ' ' + std::exchange(value, {});
      parameter.is_block = true;
      ParseBlock(parameter, depth + 1);
    }
  }

  /// From after the opening brace.
  void ParseStream(const std::string& location) {
    Stream stream{location};
    SkipAny(" \t");
    stream.type = Until(" \t[}");
    SkipAny(" \t");
    if (Take('[')) {
      stream.components = Integer(Until("]"));
      ++at_;
    }
    stream.name = Trimmed(Until("}"));
    ++at_;
    SkipAny(" \t=");
    // Others, such as `Linear(@1)`, only say how to interpolate a stream.
    if (Take('@')) {
      const int64_t number = Integer(Until("(#\n"));
      if (Take('(')) {
        stream.codec = Trimmed(Until(","));
        ++at_;
        stream.encoded_bytes = Integer(Until(")"));
      }
      streams_[number] = stream;
    }
    Until("\n");
  }

  std::string_view text_;
  size_t at_ = 0;
  std::map<int64_t, Stream> streams_;
};

}  // namespace

const Parameter& Parameter::operator[](std::string_view child) const {
  static const Parameter kNone;
  for (const Parameter& parameter : children) {
    if (Lowercase(parameter.name) == Lowercase(child)) return parameter;
  }
  return kNone;
}

Preamble ParsePreamble(std::string_view file) { return Parser(file).Parse(); }

}  // namespace tomoseg::amira
