#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ingot::text {

/// The parts of SentencePiece's ModelProto that decide tokens. The defaults are the format's.
struct SentencePieceModel {
  /// Numbered as in the file.
  enum class PieceType { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };

  struct Piece {
    std::string text;
    float score = 0;
    PieceType type = PieceType::Normal;
  };

  /// A token with a role. A negative id says that there is none.
  struct Role {
    int32_t id;
    std::string text;
  };

  /// By id. Each is valid UTF-8 and not empty.
  std::vector<Piece> pieces;
  Role unknown{0, "<unk>"};
  Role bos{1, "<s>"};
  Role eos{2, "</s>"};
  bool byteFallback = false;

  std::string normalizerName;
  bool hasCharacterMap = false;
  bool addDummyPrefix = true;
  bool removeExtraWhitespace = true;
  bool escapeWhitespace = true;
};

/// Refuses a damaged file, and a model that is not a BPE.
SentencePieceModel readSentencePieceModel(const std::filesystem::path &path);

} // namespace ingot::text
