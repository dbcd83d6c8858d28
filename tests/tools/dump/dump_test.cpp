#include "runtime/plan/checksum.h"
#include "runtime/plan/container.h"
#include "tests/runtime/plan/toy_plan.h"
#include "tests/support/errors.h"
#include "tools/dump/assembly.h"
#include "tools/dump/dump.h"
#include "tools/dump/structure.h"
#include "tools/dump/wording.h"
#include "tools/dump/work.h"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <random>
#include <set>

namespace ingot::test {
namespace {

using dump::Fold;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr dump::Host kHost = {2, 1e10};

/// With what only the dump reads, and without the toy's stand-in for a tokenizer.
struct DescribedToy : ToyPlan {
  explicit DescribedToy(std::optional<fb::DeviceKind> gpu = std::nullopt) {
    metadata.tokenizer_segment = {};
    if (gpu) {
      retarget(*gpu);
      program().target->card = std::make_unique<fb::CardT>();
      fb::CardT &card = *program().target->card;
      card.name = "card";
      card.bytes_per_s = 1000;
      card.flops_per_s = 9000;
    }
    for (const auto &kernel : program().kernels) {
      kernel->cost = std::make_unique<fb::CostT>();
      kernel->cost->fixed_bytes = 100;
      kernel->cost->row_bytes = 10;
      kernel->cost->row_flops = 7;
    }
  }
};

/// Whatever the padding between them.
auto hasCells(const std::string &cells) {
  const auto squeeze = [](std::string text) {
    text.erase(
        std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
        text.end());
    return text;
  };
  return testing::ResultOf(squeeze, HasSubstr(cells));
}

std::string everyView(const Plan &plan, const Plan &other) {
  return dump::asText(plan, dump::kAllSections) + dump::asJson(plan) + dump::asHtml(plan, kHost) +
         dump::diff(plan, other);
}

container::Header headerOf(const std::string &file) {
  container::Header header{};
  std::memcpy(&header, file.data(), sizeof header);
  return header;
}

/// With a header that suits its edited metadata, and a hole from its end to `fileBytes`.
Plan reopen(const ToyPlan &toy, std::string file, uint64_t fileBytes) {
  container::Header header = headerOf(file);
  header.fileBytes = fileBytes;
  header.metadataXxh3 = checksum(
      {reinterpret_cast<const uint8_t *>(file.data()) + sizeof header, header.metadataBytes});
  std::memcpy(file.data(), &header, sizeof header);
  std::filesystem::remove(toy.folder.path() / "edited.plan");
  const std::filesystem::path path = toy.folder.write("edited.plan", file);
  std::filesystem::resize_file(path, fileBytes);
  return Plan::open(path);
}

std::vector<Fold> foldsOf(std::string_view letters) {
  return dump::findFolds(std::vector<uint32_t>(letters.begin(), letters.end()));
}

TEST(Folds, FindLayersAndPeriodsOfSeveral) {
  EXPECT_THAT(foldsOf(""), ElementsAre());
  EXPECT_THAT(foldsOf("eabcabh"), ElementsAre());
  EXPECT_THAT(foldsOf("eabcabcabch"), ElementsAre(Fold{1, 3, 10}));
  // Two kinds of layer take turns, and the last ends with another kernel.
  EXPECT_THAT(foldsOf("eabcAbcabcAbcabcAbzh"), ElementsAre(Fold{1, 6, 18}));
  // Three of one kind, then one of another.
  EXPECT_THAT(foldsOf("eabababAbabababAbabh"), ElementsAre(Fold{1, 8, 17}, Fold{1, 2, 7}));
}

TEST(Folds, HideOnlyWhatRepeats) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  size_t found = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<uint32_t> items(random() % 60);
    std::ranges::generate(items, [&] { return random() % 3; });
    for (const auto &[first, period, end] : dump::findFolds(items)) {
      ASSERT_LE(end, items.size());
      ASSERT_GE(end - first, 2 * period);
      for (uint32_t i = first + period; i < end; ++i)
        ASSERT_EQ(items[i], items[i - period]);
      ++found;
    }
  }
  EXPECT_GT(found, 500U);
}

TEST(Work, CountsTheKeysThatEachTokenSees) {
  for (const int64_t window : {0, 1, 5}) {
    const DescribedToy toy;
    fb::CostT &cost = *toy.program().kernels[1]->cost;
    cost.key_bytes = 1000;
    cost.key_flops = 3000;
    cost.window_tokens = window;
    const Plan plan = toy.open();
    const fb::Kernel &kernel = *plan.metadata().programs()->Get(0)->kernels()->Get(1);
    for (int64_t first = 0; first < 9; ++first) {
      for (int64_t tokens = 1; tokens < 9; ++tokens) {
        std::set<int64_t> keys;
        int64_t pairs = 0;
        for (int64_t position = first; position < first + tokens; ++position)
          for (int64_t key = position; key >= 0 && (window == 0 || key > position - window); --key)
            keys.insert(key), ++pairs;
        const dump::Work work = dump::workOf(kernel, {.sequences = {{first, tokens}}});
        EXPECT_EQ(work.bytes, 100 + 10 * tokens + 1000 * std::ssize(keys));
        EXPECT_EQ(work.flops, 7 * tokens + 3000 * pairs);
      }
    }
  }
}

TEST(Wording, RoundsAndCuts) {
  EXPECT_EQ(dump::formatMetric(9241705984), "9.24 G");
  EXPECT_EQ(dump::formatMetric(999.7, "B/s"), "1 kB/s");
  EXPECT_EQ(dump::formatMetric(12), "12");
  EXPECT_EQ(dump::formatSeconds(0.00125), "1.25 ms");
  EXPECT_EQ(dump::shortened("äöüß", 4), "äöüß");
  EXPECT_EQ(dump::shortened("äöüß", 3), "äö…");
}

TEST(Dump, DescribesEachSection) {
  const std::string text = dump::asText(DescribedToy().open(), dump::kAllSections);
  EXPECT_THAT(text, HasSubstr("4 kernels in 4 dispatches"));
  EXPECT_THAT(text, hasCells("embed 1 110 B 7 260 B 112 the toy's embed\n"));
  EXPECT_THAT(text, hasCells("head logit_rows 2 11 8 B\n"));
  EXPECT_THAT(text, hasCells("3 head 2 b2 logit_rows b0\n"));
  EXPECT_THAT(text, hasCells("b1 64 28 B #1 to #2 attend\n"));
  EXPECT_THAT(text, hasCells("f32 1 11 44 B 32.00 "));
  EXPECT_THAT(text, HasSubstr("40 tokens, at up to 32 B each"));
}

TEST(Dump, ShowsAGpuProgramsBuckets) {
  const std::string text =
      dump::asText(DescribedToy(fb::DeviceKind::Cuda).open(), {.kernels = true});
  EXPECT_THAT(text, HasSubstr("CUDA 12.0 or later"));
  EXPECT_THAT(text, hasCells("embed to 16 embed_16 16 x 1 64 - - -\n"));
}

TEST(Dump, ShowsAPlanFromBeforeCostsWereStored) {
  ToyPlan toy;
  toy.metadata.tokenizer_segment = {};
  const Plan plan = toy.open();
  EXPECT_THAT(everyView(plan, plan), AllOf(hasCells("embed 1 - - - - "),
                                           HasSubstr("\"cost\": null"), HasSubstr("lacks its")));
}

TEST(Dump, KeepsEveryNameAsText) {
  const std::string hostile = "<evil a='\"&\x1b[31m\n\xc2\x9b\xff{}";
  DescribedToy toy(fb::DeviceKind::Cuda);
  fb::PlanT &plan = toy.metadata;
  fb::ProgramT &program = toy.program();
  plan.flags = {hostile};
  for (std::string *name :
       {&plan.compiler_version, &plan.model->name, &plan.model->revision, &plan.model->family,
        &plan.model->format, &program.target->name, &program.target->architecture,
        &program.target->card->name, &program.weights[0]->name, &program.weights[0]->encoding,
        &program.cache_groups[0]->description, &program.kernels[0]->name,
        &program.kernels[0]->summary, &addTo(program.kernels[2]->operands).row_type,
        &addTo(program.kernels[2]->operands).row_type, &program.outputs[1]->name,
        &program.buckets[0]->launches[0]->symbol})
    *name = hostile;
  toy.code = ".entry " + hostile + "(\n}\n.entry embed_16(\n}\n" + '\0';
  const Plan opened = toy.open();

  const std::string page = dump::asHtml(opened, kHost);
  EXPECT_THAT(page,
              AllOf(Not(HasSubstr("<evil")), Not(HasSubstr("a='")),
                    HasSubstr("<h1>&#60;evil a=&#39;&#34;&#38;\\x1b[31m\\x0a\\u009b\uFFFD{}<")));
  EXPECT_THAT(dump::asText(opened), HasSubstr("<evil a='\"&\\x1b[31m\\x0a\\u009b\uFFFD{}\n"));
  const std::string all = everyView(opened, DescribedToy().open()) +
                          dump::assemblyOf(opened, dump::findFunctions(opened, hostile), nullptr);
  for (const char *raw : {"\x1b", "\xc2\x9b", "\xff"})
    EXPECT_EQ(all.find(raw), std::string::npos);
}

TEST(Dump, ScrambledMetadataIsRefusedOrShown) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  int shown = 0;
  for (const std::optional<fb::DeviceKind> gpu : {std::optional(fb::DeviceKind::Hip), {}}) {
    const DescribedToy toy(gpu);
    const std::string file = contentOf(toy.write());
    const Plan whole = toy.open();
    for (int trial = 0; trial < 1000; ++trial) {
      std::string content = file;
      content[sizeof(container::Header) + random() % headerOf(file).metadataBytes] =
          static_cast<char>(random());
      try {
        ASSERT_TRUE(everyView(reopen(toy, content, file.size()), whole).starts_with("Plan "));
        ++shown;
      } catch (const Error &error) {
        ASSERT_EQ(error.kind(), ErrorKind::Refused) << error.what();
      }
    }
  }
  EXPECT_GT(shown, 200);
}

int64_t residentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::getpagesize();
}

TEST(Dump, ReadsNoWeightOfA16GibPlan) {
  constexpr uint64_t kWeightBytes = uint64_t{16} << 30;
  const DescribedToy toy;
  std::string file = contentOf(toy.write());
  const auto *last = fb::GetPlan(file.data() + sizeof(container::Header))->segments()->Get(2);
  const uint8_t *size =
      reinterpret_cast<const flatbuffers::Table *>(last)->GetAddressOf(fb::Segment::VT_SIZE_BYTES);
  std::memcpy(const_cast<uint8_t *>(size), &kWeightBytes, sizeof kWeightBytes);

  const int64_t before = residentBytes();
  const Plan plan = reopen(toy, file, last->offset_bytes() + kWeightBytes);
  EXPECT_THAT(everyView(plan, toy.open()), HasSubstr("16.0 GiB"));
  EXPECT_LT(residentBytes() - before, 32 << 20);
  EXPECT_GT(before, 0);
}

} // namespace
} // namespace ingot::test
