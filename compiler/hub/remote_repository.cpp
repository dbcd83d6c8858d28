#include "compiler/hub/remote_repository.h"

#include "compiler/hub/names.h"
#include "runtime/support/log.h"
#include "runtime/support/progress.h"
#include "runtime/support/text_format.h"

#include <algorithm>
#include <thread>

namespace ingot::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kRetries = 4;
constexpr std::chrono::milliseconds kFirstPause = 500ms;
constexpr uint64_t kLongestRetryAfterSeconds = 60;

/// Repeats `attempt` after transient faults, with doubling pauses. The count starts again whenever
/// `progress` reaches a new high, so that a poor line still finishes a large file.
template <typename Attempt, typename Measure>
auto withRetries(const std::string &subject, int retries, const Attempt &attempt,
                 const Measure &progress) {
  uint64_t furthest = progress();
  for (int failures = 0;; ++failures) {
    try {
      return attempt();
    } catch (const NetworkError &error) {
      if (progress() > furthest) {
        furthest = progress();
        failures = 0;
      }
      const std::string message = fmt::format("cannot download {}: {}", subject, error.what());
      if (!error.transient() || failures >= retries)
        throw NetworkError(message, false);
      const std::chrono::milliseconds pause =
          error.retryAfter() ? *error.retryAfter() : kFirstPause * (1 << failures);
      log::warn("{}; trying again in {:.1f} s", message,
                std::chrono::duration<double>(pause).count());
      std::this_thread::sleep_for(pause);
    }
  }
}

/// W/"abc" and "abc" are both abc.
std::string bareEtag(std::string_view etag) {
  if (etag.starts_with("W/"))
    etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"'))
    etag = etag.substr(1, etag.size() - 2);
  return std::string(etag);
}

bool saysFileIsAbsent(const HttpResponse &response) {
  const std::string code = response.header("x-error-code");
  return response.status == 404 && (code.empty() || code == "EntryNotFound");
}

} // namespace

RemoteRepository::RemoteRepository(const HubSettings &settings, std::string name)
    : http_(settings), name_(std::move(name)), hasToken_(!settings.token.empty()) {}

std::string RemoteRepository::pathOf(const std::string &revision, const std::string &file) const {
  return fmt::format("/{}/resolve/{}/{}", name_, escapeForUrl(revision), escapeForUrl(file, "/"));
}

void RemoteRepository::failOn(const HttpResponse &response, const std::string &revision) const {
  const long status = response.status;
  const std::string code = response.header("x-error-code");
  const std::string said = response.header("x-error-message");
  const std::string answer =
      fmt::format("HTTP {}{}{:.200}", status, said.empty() ? "" : ": ", printable(said));
  const bool denied = status == 401 || status == 403;
  if (response.fromEndpoint && (denied || status == 404)) {
    const char *remedy = hasToken_ ? "check that your token (HF_TOKEN) is valid and may read it"
                                   : "set HF_TOKEN to a token that may read it";
    if (code == "RevisionNotFound")
      refuse("{} has no revision \"{}\" ({}). Give --revision a branch, tag or full commit.", name_,
             revision, answer);
    if (code == "GatedRepo")
      refuse("{} is gated ({}). Accept its terms at {}/{}, and {}.", name_, answer, origin(), name_,
             remedy);
    // The hub does not tell strangers whether a private model exists.
    refuse("{} is neither a folder nor a model that {} lets you read ({}). Check the name; if the "
           "model is private, {}.",
           name_, origin(), answer, remedy);
  }
  // Storage denies a signed address that has expired, and the next attempt gets a new one.
  const bool transient = status == 408 || status == 429 || status >= 500 || denied;
  std::optional<std::chrono::seconds> retryAfter;
  if (const std::optional<uint64_t> seconds = response.numericHeader("retry-after"))
    retryAfter = std::chrono::seconds(std::min(*seconds, kLongestRetryAfterSeconds));
  throw NetworkError(fmt::format("{}{} answers {}", origin(),
                                 response.fromEndpoint ? "" : " redirects to a host that", answer),
                     transient, retryAfter);
}

RemoteFile RemoteRepository::describeOnce(const std::string &revision, const std::string &file) {
  // The hub describes a file in the redirect to its content, whose own etag is the storage's.
  RemoteFile result;
  result.name = file;
  const auto needsMore = [&](const HttpResponse &response) {
    if (result.commit.empty())
      result.commit = response.header("x-repo-commit");
    if (result.etag.empty())
      result.etag = bareEtag(response.header("x-linked-etag"));
    if (!result.size)
      result.size = response.numericHeader("x-linked-size");
    return result.commit.empty() || result.etag.empty() || !result.size;
  };
  const HttpResponse response = http_.head(pathOf(revision, file), needsMore);
  const bool described = !needsMore(response) && response.status < 400;
  result.exists = !saysFileIsAbsent(response) || !result.etag.empty();
  if (result.exists && !described && !response.isSuccess())
    failOn(response, revision);

  const auto require = [&](bool holds, const char *header, const std::string &value) {
    if (!holds)
      throw NetworkError(fmt::format("{} does not answer like a Hugging Face hub: its {} is "
                                     "\"{:.100}\". Check HF_ENDPOINT and any proxy",
                                     origin(), header, printable(value)),
                         false);
  };
  if (result.exists || !result.commit.empty())
    require(isCommit(result.commit) && (!isCommit(revision) || result.commit == revision),
            "X-Repo-Commit", result.commit);
  if (!result.exists)
    return result;
  if (result.etag.empty())
    result.etag = bareEtag(response.header("etag"));
  if (!result.size)
    result.size = response.numericHeader("content-length");
  require(isSafeEtag(result.etag), "ETag", result.etag);
  return result;
}

RemoteFile RemoteRepository::describe(const std::string &revision, const std::string &file,
                                      bool retry) {
  return withRetries(
      name_ + "/" + file, retry ? kRetries : 0, [&] { return describeOnce(revision, file); },
      [] { return uint64_t{0}; });
}

void RemoteRepository::fetchRest(const RemoteFile &file, PartialBlob &partial) {
  const auto startOver = [&](const char *fault) {
    partial.clear();
    throw NetworkError(fault, true);
  };
  if (file.size && partial.size() > *file.size)
    partial.clear();
  if (partial.size() != file.size) {
    const uint64_t from = partial.size();
    std::optional<Progress> progress;
    if (file.size)
      progress.emplace(file.name, *file.size);
    bool first = true;
    const auto store = [&](const HttpResponse &response, std::string_view bytes) {
      if (std::exchange(first, false)) {
        if (response.status != 206) // A server may ignore the range, and send it all.
          partial.clear();
        else if (!response.header("content-range").starts_with(fmt::format("bytes {}-", from)))
          startOver("the server sent another range than was asked for");
      }
      if (file.size && bytes.size() > *file.size - partial.size())
        startOver("the server sent more bytes than it announced");
      partial.append(bytes);
      if (progress)
        progress->update(partial.size());
    };
    const HttpResponse response = http_.get(pathOf(file.commit, file.name), from, store);
    if (response.status == 416)
      startOver("the server cannot resume it");
    if (!response.isSuccess())
      failOn(response, file.commit);
  }
  if (file.size && partial.size() < *file.size)
    throw NetworkError(fmt::format("it ended after {} of {} bytes", partial.size(), *file.size),
                       true);
}

void RemoteRepository::download(const RemoteFile &file, PartialBlob &partial) {
  const std::string subject = name_ + "/" + file.name;
  log::info("downloading {}{}", subject, file.size ? " (" + formatBytes(*file.size) + ")" : "");
  // One bad copy may be an earlier run's leftover. Two are the server's doing.
  for (int copy = 0; copy < 2; ++copy) {
    withRetries(
        subject, kRetries, [&] { fetchRest(file, partial); }, [&] { return partial.size(); });
    if (partial.matches(file.etag))
      return;
    log::warn("{} arrived damaged", subject);
    partial.clear();
  }
  throw NetworkError(
      fmt::format("cannot download {}: its content does not have the hash {}", subject, file.etag),
      false);
}

} // namespace ingot::hub
