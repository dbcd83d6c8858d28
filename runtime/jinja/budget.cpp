#include "runtime/jinja/budget.h"

#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

namespace ingot::jinja {
namespace {

thread_local Budget *current = nullptr;

} // namespace

Budget::Budget(const Limits &limits) : limits_(limits), outer_(std::exchange(current, this)) {}

Budget::~Budget() {
  kept_.clear();
  current = outer_;
}

void Budget::spend(uint64_t steps) {
  if (!current)
    return;
  if (steps > current->limits_.steps - current->steps_)
    refuse("rendering takes more than {} steps", current->limits_.steps);
  current->steps_ += steps;
}

void Budget::checkText(size_t bytes) {
  if (current && bytes > current->limits_.textBytes)
    refuse("a text grows beyond {}", formatBytes(current->limits_.textBytes));
}

void Budget::checkMemory(size_t bytes) {
  if (current && bytes > current->limits_.memoryBytes - current->memoryBytes_)
    refuse("rendering needs more than {} of memory", formatBytes(current->limits_.memoryBytes));
}

void Budget::keep(std::shared_ptr<void> object, size_t bytes) {
  checkMemory(bytes);
  current->memoryBytes_ += bytes;
  current->kept_.push_back(std::move(object));
}

Budget::Memory::~Memory() {
  if (budget_)
    budget_->memoryBytes_ -= bytes_;
}

void Budget::Memory::add(size_t bytes) {
  if (!current)
    return;
  checkMemory(bytes);
  spendOnBytes(bytes);
  budget_ = current;
  bytes_ += bytes;
  current->memoryBytes_ += bytes;
}

Budget::Level::Level() {
  spend(1);
  if (current->depth_ == current->limits_.depth)
    refuse("rendering nests deeper than {} levels", current->limits_.depth);
  ++current->depth_;
}

Budget::Level::~Level() { --current->depth_; }

void append(std::string &text, std::string_view more) {
  Budget::checkText(text.size() + more.size());
  Budget::spendOnBytes(more.size());
  text += more;
}

} // namespace ingot::jinja
