#include "compiler/frontend/activations.h"

#include <numbers>

namespace ingot {
namespace {

using kernels::Val;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

/// x * sigmoid(gate)
Val gated(Val x, Val gate) { return x / (exp(0 - gate) + 1); }

/// (1 + tanh(u)) / 2 is sigmoid(2u).
Val geluTanh(Val x) { return gated(x, (x + x * x * x * 0.044715) * (2 * sqrt2 * inv_sqrtpi)); }

} // namespace

Formula formulaOf(spec::Activation activation) {
  switch (activation) {
  case spec::Activation::Silu:
    return {"silu", [](Val x) { return gated(x, x); }};
  case spec::Activation::Gelu:
    return {"gelu", [](Val x) { return x * 0.5 * (erf(x * (1 / sqrt2)) + 1); }};
  case spec::Activation::GeluTanh:
    return {"gelu_tanh", geluTanh};
  case spec::Activation::QuickGelu:
    return {"quick_gelu", [](Val x) { return gated(x, x * 1.702); }};
  case spec::Activation::Relu:
    return {"relu", [](Val x) { return max(0, x); }};
  case spec::Activation::ReluSquared:
    return {"relu_squared", [](Val x) { return max(0, x) * x; }};
  }
  llvm_unreachable("every activation is handled");
}

} // namespace ingot
