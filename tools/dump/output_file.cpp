#include "tools/dump/output_file.h"

#include "compiler/writer/atomic_file.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"

namespace ingot::dump {

OutputFile::OutputFile(std::string path, const std::string &planPath) : path_(std::move(path)) {
  if (std::error_code absent; std::filesystem::equivalent(path_, planPath, absent))
    fail(ErrorKind::Usage, "writing {} would overwrite the plan. Name another file.", path_);
  const AtomicFile trial(path_);
}

void OutputFile::write(std::string_view content) const {
  writeFileAtomically(path_, content);
  log::info("wrote {}", path_);
}

} // namespace ingot::dump
