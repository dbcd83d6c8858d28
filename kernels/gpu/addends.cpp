// A team of lanes shares out one output's addends, and applies each to a few tokens. Its sums meet
// in a fixed tree, so they are the same in a block of any shape.

#include "kernels/gpu/addends.h"

#include "kernels/common/addends.h"

namespace ingot::kernels::gpu {
namespace {

constexpr int64_t kTeamLanes = 16;
constexpr int64_t kTeamTokens = 8;

} // namespace

void addAddends(Block &e, fused::MatmulOp op, BlockProduct &product) {
  const MatrixLayout layout = matrixLayout(op.getWeight().getType());
  const Addends addends(e, op.getWeight(), layout);
  const Val member = e.lane % kTeamLanes;
  const Val jobs = (product.tokens + (kTeamTokens - 1)) / kTeamTokens * product.columns;

  // Every lane takes every turn, as whole warps must exchange.
  e.loop(0, jobs, e.threads / kTeamLanes, [&](Val firstJob) {
    const Val job = firstJob + e.thread / kTeamLanes;
    const Val column = job % product.columns;
    const Val firstToken = job / product.columns * kTeamTokens;
    const Addends::Range range =
        addends.of(min(product.firstOutput + column, layout.panels * kPanel - 1));
    const Val end = select(job < jobs, range.end, 0);
    const Vals sums =
        e.loop(range.begin + member, end, kTeamLanes, Vals(kTeamTokens, e.constant(e.f32, 0)),
               [&](Val number, Vals &carried) {
                 const Addends::Addend addend = addends.at(number);
                 for (auto [token, sum] : llvm::enumerate(carried)) {
                   const Val row = product.firstRow + min(firstToken + token, product.tokens - 1);
                   sum = fma((e.row(op.getInput(), row) + addend.input).load().to(e.f32),
                             addend.value, sum);
                 }
               });

    Val own = sums[0];
    for (auto [token, sum] : llvm::enumerate(sums))
      own = select(equal(member, token), e.reduceLanes(sum, kTeamLanes, operator+), own);
    const Val token = firstToken + member;
    e.when((member < kTeamTokens) & (token < product.tokens), [&] {
      (product.sums + token * product.tokenStride + column)
          .store(product.total(token, column, 0) + own);
    });
  });
  e.barrier();
  product.segments = 1;
}

} // namespace ingot::kernels::gpu
