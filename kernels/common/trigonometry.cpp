#include "kernels/common/trigonometry.h"

#include <numbers>

namespace ingot::kernels {

Val cosineAndSine(Emitter &e, Val angles) {
  constexpr double kTurn = 2 * std::numbers::pi;
  constexpr double kRoundsToInteger = 0x1.8p52;
  // Within half a turn, the first term left out is below 2e-11.
  constexpr int kHighestPower = 21;

  const Val phase = e.table(e.f64, angles.lanes(), [](int64_t i) { return i % 2 ? 0.0 : 0.25; });
  const Val turns = fma(angles.to(e.f64), 1 / kTurn, phase);
  const Val x = (turns - ((turns + kRoundsToInteger) - kRoundsToInteger)) * kTurn;
  Val series = e.constant(e.f64, 1, angles.lanes());
  for (int power = kHighestPower; power > 1; power -= 2)
    series = fma(x * x * (-1.0 / (power * (power - 1))), series, 1);
  return (x * series).to(e.f32);
}

} // namespace ingot::kernels
