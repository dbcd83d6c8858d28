// resolve_model MODEL [--revision=REV] [--no-weights] [--no-tokenizer]
// Prints the path, name and revision that resolveModel gives, a line each.

#include "compiler/hub/model_source.h"
#include "runtime/support/error.h"

#include <cstdio>
#include <span>
#include <string_view>

int main(int argc, char **argv) try {
  constexpr std::string_view kRevision = "--revision=";
  std::string model;
  ingot::ModelRequest request;
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    if (argument.starts_with(kRevision))
      request.revision = argument.substr(kRevision.size());
    else if (argument == "--no-weights")
      request.weights = false;
    else if (argument == "--no-tokenizer")
      request.tokenizer = false;
    else
      model = argument;
  }
  const ingot::ModelFolder folder = ingot::resolveModel(model, request);
  std::printf("%s\n%s\n%s\n", folder.path.c_str(), folder.name.c_str(), folder.revision.c_str());
  return 0;
} catch (const ingot::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return static_cast<int>(error.kind());
}
