// What `ingot dump --kernel` hands over to for machine code, as `ingot` links no LLVM.

#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "tools/cli/run_main.h"
#include "tools/cli/streams.h"
#include "tools/dump/assembly.h"
#include "tools/dump/disassemble/disassembler.h"

#include <llvm/Support/ErrorHandling.h>

#include <cstdlib>

namespace {

/// LLVM would abort, as it does for a GPU that it cannot decode.
void refuseOnFatalError(void * /*unused*/, const char *reason, bool /*wantsCrashReport*/) {
  ingot::log::write(ingot::log::Level::Error,
                    fmt::format("cannot disassemble the plan's code: {}", reason));
  std::_Exit(static_cast<int>(ingot::ErrorKind::Refused));
}

} // namespace

int main(int argc, char **argv) {
  using namespace ingot;
  return runMain([&] {
    if (argc != 3)
      fail(ErrorKind::Usage, "this program is a part of `ingot dump PLAN --kernel NAME`");
    llvm::install_fatal_error_handler(refuseOnFatalError);
    const Plan plan = Plan::open(argv[1]);
    cli::print(dump::assemblyOf(plan, dump::findFunctions(plan, argv[2]), disassemble));
  });
}
