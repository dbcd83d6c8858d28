#include "runtime/support/error.h"
#include "tools/cli/run_main.h"
#include "tools/sim/command.h"
#include "tools/sim/options.h"
#include "tools/sim/stats.h"

#include <sysexits.h>

namespace ingot::sim {
namespace {

constexpr int kFindingStatus = EX_SOFTWARE;

int statusOf(const Outcome &outcome) {
  return outcome.report.hasFinding ? kFindingStatus : outcome.status;
}

/// A test whose injected failure never happened has not tested what it claims to.
void requireInjected(const Failure &failure, const CallCounts &calls) {
  const auto found = calls.find(failure.call);
  const uint64_t made = found == calls.end() ? 0 : found->second;
  if (made < failure.occurrence)
    fail(ErrorKind::Usage, "--fail asked for call {} of {}, but the command made {}.",
         failure.occurrence, failure.call, made);
}

int runOnce(const Options &options) {
  // Proves that the file can be written, and leaves no figures of an earlier run in it.
  if (!options.settings.statsFile.empty())
    writeStats({}, options.settings.statsFile);
  const Outcome outcome = runCommand(options.command, options.settings);
  if (!outcome.report.hasFinding && !outcome.signalled)
    for (const Failure &failure : options.settings.failures)
      requireInjected(failure, outcome.report.calls);
  return statusOf(outcome);
}

/// The command may exit as it likes after a failed call, but must not crash, leak or break a rule.
int runSweep(const Options &options) {
  const Outcome clean = runCommand(options.command, options.settings);
  if (statusOf(clean) != 0)
    return statusOf(clean);
  if (clean.report.calls.empty())
    fail(ErrorKind::Usage, "the command made no driver call, so --sweep has none to fail.");

  Settings settings = options.settings;
  uint64_t runs = 0;
  uint64_t survived = 0;
  for (const auto &[call, count] : clean.report.calls) {
    for (uint64_t occurrence = 1; occurrence <= count; ++occurrence) {
      if (options.sweep == Sweep::Ends && occurrence != 1 && occurrence != count)
        continue;
      settings.failures = {{call, occurrence}};
      const Outcome outcome = runCommand(options.command, settings);
      if (outcome.report.hasFinding || outcome.signalled) {
        say(fmt::format("the sweep stopped at --fail {}:{}", call, occurrence));
        return statusOf(outcome);
      }
      ++runs;
      survived += outcome.status == 0 ? 1 : 0;
    }
  }
  say(fmt::format("failed {} calls in turn with no finding; {} of those runs still succeeded", runs,
                  survived));
  return 0;
}

} // namespace
} // namespace ingot::sim

int main(int argc, char **argv) {
  using namespace ingot::sim;
  int status = 0;
  const int ownStatus = ingot::runMain([&] {
    if (const auto options = parseOptions(argc, argv))
      status = options->sweep == Sweep::None ? runOnce(*options) : runSweep(*options);
  });
  return ownStatus != 0 ? ownStatus : status;
}
