#include "runtime/support/json.h"
#include "runtime/support/text_format.h"
#include "tools/cli/loading.h"
#include "tools/cli/streams.h"
#include "tools/dump/text_dump.h"

#include <fmt/format.h>

namespace ingot::cli {

void tokenize(const std::string &planPath, const std::string &text, bool json) {
  const Plan plan = Plan::open(planPath);
  const std::vector<int32_t> ids = loadTokenizer(plan).encode(text, /*addSpecialTokens=*/true);
  if (json)
    print(Json{{"text", text}, {"ids", ids}}.dump(-1, ' ', /*ensure_ascii=*/true) + '\n');
  else
    print(fmt::format("{}\n", fmt::join(ids, " ")));
}

void verify(const std::string &planPath) {
  const Plan plan = Plan::open(planPath);
  plan.verify();
  if (plan.tokenizer())
    loadTokenizer(plan);
  print(fmt::format("{}: ok, {} checked\n", printable(plan.name()), formatBytes(plan.fileBytes())));
}

void dump(const std::string &planPath) { print(dumpText(Plan::open(planPath))); }

} // namespace ingot::cli
