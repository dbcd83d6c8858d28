#include "runtime/support/error.h"
#include "tools/cli/commands.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <vector>

namespace ingot::cli {

void handOver(std::string_view command, char *const *arguments) {
  const auto beside = [](std::string_view name) -> std::string {
    return std::filesystem::read_symlink("/proc/self/exe")
        .replace_filename(fmt::format("ingot-{}", name));
  };
  // The compiler checks too, and knows which to do by the name that it is given.
  const std::string program = beside(command == "check" ? "compile" : command);
  std::string name = beside(command);
  std::vector<char *> words = {name.data()};
  for (; *arguments; ++arguments)
    words.push_back(*arguments);
  words.push_back(nullptr);
  ::execv(program.c_str(), words.data());
  if (errno == ENOENT)
    fail(ErrorKind::Machine,
         "{} is missing. Put it beside ingot, or run `ingot {}` on a machine that has it.", program,
         command);
  failWithErrno("run", program);
}

} // namespace ingot::cli
