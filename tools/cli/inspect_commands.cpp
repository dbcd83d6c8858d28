#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "runtime/support/text_format.h"
#include "tools/cli/loading.h"
#include "tools/cli/streams.h"
#include "tools/dump/text_dump.h"

#include <fmt/format.h>

namespace ingot::cli {
namespace {

std::string renderRequest(const api::Plan &plan, const std::string &path) {
  try {
    return plan.renderChat(withoutByteOrderMark(readFile(path)));
  } catch (const api::Error &error) {
    fail(static_cast<ErrorKind>(error.status()), "{}: {}", path, error.what());
  }
}

} // namespace

void tokenize(const std::string &planPath, const TokenizeFlags &flags) {
  const api::Plan plan(planPath);
  const std::string text = flags.text ? *flags.text : renderRequest(plan, *flags.requestFile);
  const std::vector<int32_t> ids =
      plan.tokenize(text, flags.text ? INGOT_SPECIAL_ALWAYS : INGOT_SPECIAL_NEVER);
  if (flags.json || flags.requestFile)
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
