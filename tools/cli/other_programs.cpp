#include "runtime/support/error.h"
#include "tools/cli/commands.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <vector>

namespace ingot::cli {

void handOver(std::string_view command, char *const *arguments) {
  std::string program = std::filesystem::read_symlink("/proc/self/exe")
                            .replace_filename(fmt::format("ingot-{}", command));
  std::vector<char *> words = {program.data()};
  for (; *arguments; ++arguments)
    words.push_back(*arguments);
  words.push_back(nullptr);
  ::execv(program.c_str(), words.data());
  if (errno == ENOENT)
    fail(ErrorKind::Machine,
         "{} is missing. Put it beside ingot, or {} the plan on a machine that has it.", program,
         command);
  failWithErrno("run", program);
}

} // namespace ingot::cli
