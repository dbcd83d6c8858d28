#include "compiler/checkpoint/byte_reader.h"
#include "compiler/checkpoint/safetensors.h"
#include "compiler/checkpoint/torch_file.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_folder.h"

#include <numeric>
#include <random>

namespace ingot::test {
namespace {

using namespace std::string_literals;
using Tensors = std::map<std::string, Tensor>;

constexpr std::array kWholeFiles = {"zip.pt", "zip64.pt", "legacy.pt", "zip_wrapped_protocol4.pt",
                                    "legacy_wrapped_protocol5.pt"};

std::string fixture(const std::string &name) {
  return std::string(MappedFile("tests/compiler/checkpoint/torch/" + name).text());
}

std::string repeated(const std::string &text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i)
    result += text;
  return result;
}

/// A legacy file whose object is `opcodes`, with the storage "0" of four bytes.
std::string legacyFile(const std::string &opcodes) {
  return "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\3.}."s + opcodes + "." +
         "]U\1" + "0a." + "\4\0\0\0\0\0\0\0wxyz"s;
}

/// The opcodes of a tensor in that storage, given those of its offset, shape and strides.
std::string tensorWith(const std::string &layout) {
  return "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nByteStorage\nU\1"s + "0U\3" +
         "cpuK\4NtQ" + layout + "\x89}tR";
}

class TorchFile : public testing::Test {
protected:
  Tensors read(const std::string &file) {
    // A new block of the exact size, so that a sanitizer sees any read past the end.
    content = std::vector<uint8_t>(file.begin(), file.end());
    copies.clear();
    return readTorchFile(content, "f.pt", copies);
  }

  auto reading(const std::string &file) {
    return [this, file] { read(file); };
  }

  std::vector<uint8_t> content;
  std::vector<std::vector<uint8_t>> copies;
};

TEST_F(TorchFile, GivesWhatTorchGivesAndCopiesOnlyStridedTensors) {
  const MappedFile reference("tests/compiler/checkpoint/torch/expected.safetensors");
  const Tensors expected = readSafetensors(reference.bytes(), "expected");
  for (const char *file : kWholeFiles) {
    const Tensors tensors = read(fixture(file));
    ASSERT_EQ(tensors.size(), expected.size()) << file;
    for (const auto &[name, tensor] : expected) {
      SCOPED_TRACE(file + " "s + name);
      EXPECT_EQ(tensors.at(name).type, tensor.type);
      EXPECT_EQ(tensors.at(name).shape, tensor.shape);
      EXPECT_EQ(asText(tensors.at(name).data), asText(tensor.data));
    }
    EXPECT_EQ(copies.size(), 4) << "permuted, stepped, expanded and transposed_e4m3";
    EXPECT_EQ(tensors.at("tied").data.data(), tensors.at("block").data.data());
  }
}

TEST_F(TorchFile, ReadsShardsOfEitherKindByTheirContent) {
  const ScratchFolder folder;
  const auto first = folder.write("pytorch_model-00001-of-00002.bin", fixture("shard1.bin"));
  EXPECT_THAT([&] { Checkpoint::open(folder.path()); },
              isRefused("no pytorch_model.bin.index.json"));
  const auto second = folder.write("misnamed.safetensors", fixture("shard2.bin"));
  EXPECT_EQ(Checkpoint::open(folder.path()).tensors().at("c").file, second.string());

  const auto renamed = folder.path() / "2.bin";
  std::filesystem::rename(second, renamed);
  const auto config = folder.write("config.json", "{}");
  const auto index = folder.write(
      "pytorch_model.bin.index.json",
      R"({"weight_map": {"a": "pytorch_model-00001-of-00002.bin", "b": "2.bin", "c": "2.bin"}})");
  const Checkpoint checkpoint = Checkpoint::open(folder.path());
  EXPECT_EQ(asText(checkpoint.tensors().at("a").data), "\0\0\x80\x3f"s);
  EXPECT_EQ(asText(checkpoint.tensors().at("b").data), std::string(8, '\0'));
  EXPECT_THAT(checkpoint.paths(), testing::UnorderedElementsAre(first, renamed, index, config));
}

TEST_F(TorchFile, TellsOtherContentApart) {
  const ScratchFolder folder;
  const auto opening = [&] { Checkpoint::open(folder.path()); };
  // A header of 640 bytes has the length 80 02, which is also how a pickle starts.
  folder.write("pytorch_model.bin", "\x80\2\0\0\0\0\0\0{}"s + std::string(638, ' '));
  EXPECT_NO_THROW(opening());
  folder.write("pytorch_model.bin", "version https://git-lfs.github.com/spec/v1");
  EXPECT_THAT(opening, isRefused("Git LFS pointer"));
  folder.write("pytorch_model.bin", "<html>\xff");
  EXPECT_THAT(opening, isRefused("neither safetensors nor a file from torch.save"));
  folder.write("pytorch_model.bin", "\x80\2}.");
  EXPECT_THAT(opening, isRefused("torch.save did not write it"));
}

TEST_F(TorchFile, RefusesEveryOtherGlobalByName) {
  EXPECT_THAT(reading(fixture("module.pt")), isRefused("torch.nn.modules.linear.Identity"));
  for (const std::string opcodes :
       {"cbuiltins\nprint\n)R", "\x8c\10builtins\x8c\5print\x93)R", "(ibuiltins\nprint\n"}) {
    EXPECT_THAT(reading(legacyFile(opcodes)), isRefused("the global builtins.print,"));
    EXPECT_THAT(reading("\x80\2" + opcodes + "."), isRefused("the global builtins.print,"));
  }
  EXPECT_THAT(reading(legacyFile("ctorch\nload\x1b\n")), isRefused("torch.load\\x1b"));
}

TEST_F(TorchFile, RefusesWhatItCannotRepresent) {
  EXPECT_THAT(reading(fixture("deflated.pt")), isRefused("is compressed"));
  EXPECT_THAT(reading(fixture("negated.pt")), isRefused(R"("a" is a lazily negated)"));
  EXPECT_THAT(reading(fixture("expanded.pt")), isRefused(R"("a" is a view that expands to)"));
  std::string swapped = fixture("zip.pt");
  swapped.replace(swapped.find("little"), 6, "bigbig");
  EXPECT_THAT(reading(swapped), isRefused("big-endian"));
}

TEST_F(TorchFile, KeepsTensorsInsideTheirStorage) {
  const auto fileWith = [](const std::string &layout) {
    return legacyFile("}U\1t" + tensorWith(layout) + "s");
  };
  const std::string huge = "\x8a\10\0\0\0\0\0\0\0\x40"s;
  EXPECT_EQ(asText(read(fileWith("K\1K\2\x85K\2\x85")).at("t").data), "xz");
  for (const std::string &layout : {"K\2K\2\x85K\2\x85"s, "K\4))"s, "K\1K\5\x85" + huge + "\x85",
                                    "K\1" + repeated(huge, 2) + "\x86K\0K\0\x86"s})
    EXPECT_THAT(reading(fileWith(layout)), isRefused("do not fit its storage of 4 bytes"));
  EXPECT_THAT(reading(fileWith("K\3K\2\x85J\xff\xff\xff\xff\x85")), isRefused("list of strides"));
  EXPECT_THAT(reading(fileWith("K\1K\2\x85)")), isRefused("list of strides"));
}

TEST_F(TorchFile, BoundsHostilePickles) {
  // Each level holds the one below twice: 2^100000 leaves, were anything to walk them.
  const std::string doubling = ")" + repeated("q\1h\1\x86", 100'000);
  EXPECT_EQ(read(legacyFile("}(U\1t" + tensorWith("K\1))") + "U\1x" + doubling + "u")).size(), 1);
  EXPECT_THAT(reading(legacyFile("}q\1U\5modelh\1s")), isRefused("no dict of tensors"));
  EXPECT_THAT(reading(legacyFile("Nr\xff\xff\xff\xff")), isRefused("memo index"));
  EXPECT_THAT(reading(legacyFile("h\7")), isRefused("never stored"));
  EXPECT_THAT(reading(legacyFile("X\xff\xff\xff\xff")), isRefused("cut short"));
  EXPECT_THAT(reading(legacyFile("N(\x85")), isRefused("empty stack"));
  EXPECT_THAT(reading(legacyFile(std::string(4'000'000, '('))), isRefused("opcodes"));
  EXPECT_THAT(reading(legacyFile("}(Nq\1N" + repeated("h\1h\1", 1 << 17) + "u")),
              isRefused("131073 entries"));
  EXPECT_THAT(
      reading(legacyFile("}X\1\4\0\0"s + std::string(1025, 'n') + tensorWith("K\1))") + "s")),
      isRefused("at most 1024 bytes"));
}

TEST_F(TorchFile, RefusesEveryCutAndSurvivesDamage) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (const char *name : kWholeFiles) {
    const std::string file = fixture(name);
    for (size_t size = 0; size < file.size(); size += 37)
      EXPECT_THAT(reading(file.substr(0, size)), isRefused("f.pt")) << name << " " << size;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string damaged = file;
      for (int i = 0; i <= trial % 3; ++i)
        damaged[random() % file.size()] = static_cast<char>(random());
      try {
        for (const auto &[key, tensor] : read(damaged))
          EXPECT_EQ(tensor.data.size(), std::accumulate(tensor.shape.begin(), tensor.shape.end(),
                                                        byteWidth(tensor.type), std::multiplies()));
      } catch (const Error &error) {
        EXPECT_EQ(error.kind(), ErrorKind::Refused);
      }
    }
  }
}

} // namespace
} // namespace ingot::test
