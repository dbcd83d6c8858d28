#pragma once

namespace ingot::dump {

/// What to show after the summary.
struct Sections {
  bool kernels = false;
  bool dispatches = false;
  bool buffers = false;
  bool weights = false;
  bool tokenizer = false;

  bool operator==(const Sections &) const = default;
};

constexpr Sections kAllSections = {true, true, true, true, true};

} // namespace ingot::dump
