// The toy model's kernels. Built twice, with TOY_BIAS added to every logit.

#include "runtime/plan/kernel_abi.h"
#include "tests/runtime/plan/toy_model.h"

#include <algorithm>

using namespace ingot::abi;
using namespace ingot::test::toy;

namespace {

/// Converts to a pointer of whatever type it initialises.
struct Binding {
  void *address;

  template <typename T>
  operator T *() const {
    return static_cast<T *>(address);
  }
};

} // namespace

extern "C" {

void embed(void *const *bindings, void *, int32_t firstRow, int32_t rowCount, int32_t, int32_t) {
  const int32_t *ids = Binding{bindings[0]};
  const int32_t *positions = Binding{bindings[1]};
  const int32_t *slots = Binding{bindings[2]};
  const float *table = Binding{bindings[3]};
  float *cache = Binding{bindings[4]};
  for (int32_t token = firstRow; token < firstRow + rowCount; ++token)
    cache[slots[token] * kSlotStride] = table[ids[token]] + static_cast<float>(positions[token]);
}

void attend(void *const *bindings, void *, int32_t row, int32_t, int32_t, int32_t) {
  const AttentionItem *items = Binding{bindings[0]};
  const int32_t *positions = Binding{bindings[1]};
  const int32_t *tables = Binding{bindings[2]};
  const float *cache = Binding{bindings[3]};
  float *sums = Binding{bindings[4]};
  float *partials = Binding{bindings[5]};
  const AttentionItem &item = items[row];
  const bool whole = item.segment == kWholeContext;
  for (int32_t token = item.firstToken; token < item.firstToken + item.tokenCount; ++token) {
    const int32_t begin = whole ? 0 : item.segment * kSegmentKeys;
    const int32_t end = std::min(positions[token] + 1, whole ? kMaxContext : begin + kSegmentKeys);
    float sum = 0;
    for (int32_t key = begin; key < end; ++key) {
      const int32_t slot =
          tables[item.pageTable + key / kPageTokens] * kPageTokens + key % kPageTokens;
      sum += static_cast<float>(key + 1) * cache[slot * kSlotStride];
    }
    (whole ? sums[token] : partials[item.partial]) = sum;
  }
}

void merge(void *const *bindings, void *, int32_t firstRow, int32_t rowCount, int32_t, int32_t) {
  const SplitToken *splits = Binding{bindings[0]};
  const float *partials = Binding{bindings[1]};
  float *sums = Binding{bindings[2]};
  for (int32_t row = firstRow; row < firstRow + rowCount; ++row) {
    const SplitToken &split = splits[row];
    sums[split.token] = 0;
    for (int32_t i = 0; i < split.partialCount; ++i)
      sums[split.token] += partials[split.firstPartial + i];
  }
}

void head(void *const *bindings, void *scratch, int32_t firstRow, int32_t rowCount, int32_t column,
          int32_t scratchIsWarm) {
  const int32_t *rows = Binding{bindings[0]};
  const float *sums = Binding{bindings[1]};
  float *logits = Binding{bindings[2]};
  float *gathered = Binding{scratch};
  for (int32_t i = 0; i < rowCount; ++i) {
    if (!scratchIsWarm)
      gathered[i] = sums[rows[firstRow + i]];
    logits[(firstRow + i) * kLogitsStride + column] =
        gathered[i] + static_cast<float>(column + TOY_BIAS);
  }
}

/// Stands in for `head`, and reports the flag itself.
void warmth(void *const *bindings, void *, int32_t firstRow, int32_t rowCount, int32_t column,
            int32_t scratchIsWarm) {
  float *logits = Binding{bindings[2]};
  for (int32_t row = firstRow; row < firstRow + rowCount; ++row)
    logits[row * kLogitsStride + column] = static_cast<float>(scratchIsWarm);
}
}
