#pragma once

#include "tests/support/scratch_folder.h"

#include <gmock/gmock.h>

#include <functional>
#include <string>

namespace ingot::test {

constexpr int kFindingStatus = 70;

struct SimRun {
  int status;
  std::string output; ///< Standard output and error.
};

/// Runs ingot-sim with a scratch folder as --temps. `arguments` is shell text.
SimRun runSimulator(const std::string &arguments);

/// Runs the current test again, in a process under `ingot-sim OPTIONS`. There the test's first call
/// of this function runs `client` instead and exits, with 0 if its expectations held. So a test has
/// one client, and tells runs apart by the variant that the client is given.
SimRun simulate(const std::string &options, int variant, const std::function<void(int)> &client);

/// The client must succeed with no finding.
void expectClean(const std::string &options, const std::function<void()> &client);

/// Told to be wrong, the client must cause one finding, which the regular expression matches.
/// Otherwise it must cause none.
void expectFinding(const std::string &options, const std::string &finding,
                   const std::function<void(bool wrong)> &client);

/// For a client: files the IR under the image's hash in --temps, and returns the image.
std::string withIr(std::string image, const std::string &ir);

/// One kernel over float32, for a block of kThreads:
/// `increment(out, in)` stores in[t] + 1 in out[t].
std::string incrementIr(const std::string &architecture);

/// The header of an ELF file with no sections, which is all of an image that a stand-in reads.
std::string elfImage(uint16_t type, uint16_t machine, uint8_t abiVersion, uint32_t version,
                     uint32_t flags);

constexpr unsigned kThreads = 64;
constexpr size_t kBufferBytes = kThreads * sizeof(float);

} // namespace ingot::test
