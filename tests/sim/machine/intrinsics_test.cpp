#include "runtime/support/narrow_float.h"
#include "tests/sim/machine/rig.h"
#include "tools/sim/machine/float_library.h"

#include <cmath>
#include <random>

namespace ingot::sim {
namespace {

using testing::ElementsAre;

/// Where a fragment's elements lie in a matrix stored by rows: the lane and the element are split
/// into digits, lowest first, and each digit has a stride.
struct Layout {
  struct Digit {
    int base, stride;
  };

  static int place(const std::vector<Digit> &digits, int number) {
    int sum = 0;
    for (const Digit &digit : digits) {
      sum += number % digit.base * digit.stride;
      number /= digit.base;
    }
    return sum;
  }
  int elements() const {
    return std::accumulate(element.begin(), element.end(), 1,
                           [](int product, Digit digit) { return product * digit.base; });
  }

  std::vector<Digit> lane, element;
};

struct MatrixCase {
  std::string architecture;
  bool bf16;
};

/// Each lane has 96 bytes of input, for its A, B and C, and 32 of output.
class MatrixRig : public Rig {
public:
  explicit MatrixRig(const MatrixCase &matrix) : Rig(matrix.architecture), bf16_(matrix.bf16) {
    std::string multiply;
    if (!isAmd()) {
      columns = 8;
      aLayout = {{{4, 2}, {8, 16}}, {{2, 1}, {2, 128}, {2, 8}}};
      bLayout = {{{4, 32}, {8, 1}}, {{2, 16}, {2, 128}}};
      cLayout = {{{4, 2}, {8, 16}}, {{2, 1}, {2, 128}}};
      multiply = nvidiaBody();
    } else if (machine.gpu().waveSize == 64) {
      aLayout = {{{16, 16}, {4, 4}}, {{4, 1}}};
      bLayout = cLayout = {{{16, 1}, {4, 64}}, {{4, 16}}};
      multiply = fmt::format(R"(
        %a = load <4 x {0}>, ptr addrspace(1) %pa
        %b = load <4 x {0}>, ptr addrspace(1) %pb
        %c = load <4 x float>, ptr addrspace(1) %pc
        %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16{1}(<4 x {0}> %a, <4 x {0}> %b,
                                                          <4 x float> %c, i32 0, i32 0, i32 0)
        store <4 x float> %d, ptr addrspace(1) %pd)",
                             bf16_ ? "i16" : "half", bf16_ ? "bf16.1k" : "f16");
    } else {
      aLayout = {{{16, 16}, {2, 0}}, {{16, 1}}};
      bLayout = {{{16, 1}, {2, 0}}, {{16, 16}}};
      cLayout = {{{16, 1}, {2, 16}}, {{8, 32}}};
      multiply = wmmaBody();
    }
    kernel_ = &kernel(R"(
      %pa = getelementptr [96 x i8], ptr addrspace(1) %in, i32 %tid
      %pb = getelementptr i8, ptr addrspace(1) %pa, i32 32
      %pc = getelementptr i8, ptr addrspace(1) %pa, i32 64
      %pd = getelementptr [32 x i8], ptr addrspace(1) %out, i32 %tid)" +
                          multiply,
                      machine.gpu().waveSize);
  }

  /// Through the machine. Every matrix has rows of 16.
  std::vector<float> product(uint64_t seed = 0) {
    struct Fragments {
      std::array<uint16_t, 16> a, b;
      std::array<float, 8> c;
    };
    const auto at = [](const Layout &layout, int lane, int i) {
      return Layout::place(layout.lane, lane) + Layout::place(layout.element, i);
    };
    const auto narrow = [&](float value) -> uint16_t {
      return std::isnan(value) ? 0x7fc1 : bf16_ ? floatToBf16(value) : floatToF16(value);
    };
    const auto lanes = static_cast<int>(machine.gpu().waveSize);
    std::vector<Fragments> input(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      for (int i = 0; i < aLayout.elements(); ++i)
        input[lane].a[i] = narrow(a[at(aLayout, lane, i)]);
      for (int i = 0; i < bLayout.elements(); ++i)
        input[lane].b[i] = narrow(b[at(bLayout, lane, i)]);
      for (int i = 0; i < cLayout.elements(); ++i)
        input[lane].c[i] = c[at(cLayout, lane, i)];
    }
    const auto output = map<std::array<float, 8>>(*kernel_, input, seed);
    std::vector<float> d(256);
    for (int lane = 0; lane < lanes; ++lane)
      for (int i = 0; i < cLayout.elements(); ++i)
        d[at(cLayout, lane, i)] = output[lane][i];
    return d;
  }

  std::vector<float> plainProduct() const {
    std::vector<float> d(256);
    for (int row = 0; row < 16; ++row)
      for (int column = 0; column < columns; ++column) {
        float sum = c[row * 16 + column];
        for (int k = 0; k < 16; ++k)
          sum += a[row * 16 + k] * b[k * 16 + column];
        d[row * 16 + column] = sum;
      }
    return d;
  }

  /// Values that both narrow types hold, of such different sizes that the order of a sum shows.
  void randomise(uint64_t seed) {
    std::mt19937_64 random(seed);
    for (std::vector<float> *matrix : {&a, &b, &c})
      for (float &value : *matrix)
        value = std::ldexp(static_cast<float>(random() % 511) - 255,
                           static_cast<int>(random() % 16) - 12);
  }

  int columns = 16;
  Layout aLayout, bLayout, cLayout;
  std::vector<float> a = std::vector<float>(256), b = a, c = a;

private:
  std::string nvidiaBody() const {
    std::string body, operands, stores;
    const auto operand = [&](char matrix, int count, const char *type) {
      for (int i = 0; i < count; ++i) {
        body += fmt::format(R"(
          %p{0}{1} = getelementptr i32, ptr addrspace(1) %p{0}, i32 {1}
          %{0}{1} = load {2}, ptr addrspace(1) %p{0}{1})",
                            matrix, i, type);
        operands += fmt::format("{}{} %{}{}", operands.empty() ? "" : ", ", type, matrix, i);
      }
    };
    operand('a', 4, bf16_ ? "i32" : "<2 x half>");
    operand('b', 2, bf16_ ? "i32" : "<2 x half>");
    operand('c', 4, "float");
    const char *result = "{float, float, float, float}";
    for (int i = 0; i < 4; ++i)
      stores += fmt::format(R"(
        %d{0} = extractvalue {1} %d, {0}
        %pd{0} = getelementptr i32, ptr addrspace(1) %pd, i32 {0}
        store float %d{0}, ptr addrspace(1) %pd{0})",
                            i, result);
    return fmt::format("{}\n%d = call {} @llvm.nvvm.mma.m16n8k16.row.col.{}({}){}", body, result,
                       bf16_ ? "bf16" : "f32.f32", operands, stores);
  }

  std::string wmmaBody() const {
    const char *narrow = bf16_ ? "<16 x i16>" : "<16 x half>";
    const auto load = [](char matrix, const char *type) {
      return fmt::format(R"(
        %{0}0 = load i128, ptr addrspace(1) %p{0}, align 16
        %p{0}1 = getelementptr i8, ptr addrspace(1) %p{0}, i32 16
        %{0}1 = load i128, ptr addrspace(1) %p{0}1, align 16
        %{0}2 = insertelement <2 x i128> poison, i128 %{0}0, i32 0
        %{0}3 = insertelement <2 x i128> %{0}2, i128 %{0}1, i32 1
        %{0} = bitcast <2 x i128> %{0}3 to {1})",
                         matrix, type);
    };
    return load('a', narrow) + load('b', narrow) + load('c', "<8 x float>") +
           fmt::format(R"(
      %d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.{1}({0} %a, {0} %b, <8 x float> %c)
      %ds = bitcast <8 x float> %d to <2 x i128>
      %d0 = extractelement <2 x i128> %ds, i32 0
      %d1 = extractelement <2 x i128> %ds, i32 1
      %pd1 = getelementptr i8, ptr addrspace(1) %pd, i32 16
      store i128 %d0, ptr addrspace(1) %pd, align 16
      store i128 %d1, ptr addrspace(1) %pd1, align 16)",
                       narrow, bf16_ ? "bf16" : "f16");
  }

  bool bf16_;
  const Kernel *kernel_;
};

class MatrixInstruction : public testing::TestWithParam<std::tuple<const char *, bool>> {
protected:
  MatrixRig rig{{std::get<0>(GetParam()), std::get<1>(GetParam())}};
};

INSTANTIATE_TEST_SUITE_P(, MatrixInstruction,
                         testing::Combine(testing::Values("sm_86", "gfx90a", "gfx942", "gfx1100"),
                                          testing::Bool()));

TEST_P(MatrixInstruction, EqualsAPlainProductBitForBit) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    rig.randomise(seed);
    EXPECT_EQ(rig.product(seed), rig.plainProduct());
  }
}

TEST_P(MatrixInstruction, ANanSpoilsOnlyItsOwnRowOrColumn) {
  rig.randomise(1);
  const std::vector<float> clean = rig.product();
  rig.a[5 * 16 + 9] = rig.b[11 * 16 + 3] = NAN;
  const std::vector<float> spoilt = rig.product();
  for (int row = 0; row < 16; ++row)
    for (int column = 0; column < rig.columns; ++column) {
      if (row == 5 || column == 3)
        EXPECT_TRUE(std::isnan(spoilt[row * 16 + column]));
      else
        EXPECT_EQ(spoilt[row * 16 + column], clean[row * 16 + column]);
    }
}

TEST_P(MatrixInstruction, AWrongLaneMapGivesAWrongProduct) {
  rig.randomise(2);
  // A's lowest two bits of k, swapped.
  const Layout::Digit lowest = rig.aLayout.element[0];
  if (rig.isAmd()) {
    rig.aLayout.element = {{2, 2}, {2, 1}, {lowest.base / 4, 4}};
  } else {
    rig.aLayout.element[0].stride = 2;
    rig.aLayout.lane = {{2, 1}, {2, 4}, {8, 16}};
  }
  EXPECT_NE(rig.product(), rig.plainProduct());
}

TEST_P(MatrixInstruction, OnlyGfx90aFlushesSubnormalInputs) {
  const float subnormal = std::get<1>(GetParam()) ? 0x1p-130F : 0x1p-20F;
  rig.a[0] = subnormal;
  rig.b[0] = 1024;
  EXPECT_EQ(rig.product()[0], rig.machine.gpu().architecture == "gfx90a" ? 0 : subnormal * 1024);
}

TEST(Wmma, RefusesOperandsThatTheUpperLanesDoNotRepeat) {
  for (const auto &[layout, name] :
       {std::pair{&MatrixRig::aLayout, "A"}, std::pair{&MatrixRig::bLayout, "B"}}) {
    MatrixRig rig({"gfx1100", false});
    rig.randomise(3);
    (rig.*layout).lane = {{8, (rig.*layout).lane[0].stride}, {2, 0}, {2, 1}};
    EXPECT_THAT([&] { rig.product(); },
                faults(FaultKind::InvalidOperand,
                       fmt::format("operand {} differs between lanes 0 and 16", name)));
  }
}

TEST(Shuffle, ButterflyExchangesWithinEachWarp) {
  Rig rig("sm_90");
  const Kernel &kernel = rig.kernel(R"(
    %v = load i32, ptr addrspace(1) %in.t
    %x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %v, i32 16, i32 31)
    %y = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 3, i32 31)
    store i32 %y, ptr addrspace(1) %out.t)",
                                    96);
  const std::vector<int32_t> result = rig.map<int32_t>(kernel, iota(96));
  for (int thread = 0; thread < 96; ++thread)
    EXPECT_EQ(result[thread], thread ^ 19);
}

TEST(Shuffle, PermuteTakesAByteAddressThatWrapsAtTheWave) {
  for (const auto &[architecture, wave] : {std::pair{"gfx942", 64}, std::pair{"gfx1100", 32}}) {
    Rig rig(architecture);
    const Kernel &kernel = rig.kernel(R"(
      %v = load i32, ptr addrspace(1) %in.t
      %address = mul i32 %tid, 12
      %x = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %v)
      store i32 %x, ptr addrspace(1) %out.t)",
                                      128);
    const std::vector<int32_t> result = rig.map<int32_t>(kernel, iota(128));
    for (int thread = 0; thread < 128; ++thread)
      EXPECT_EQ(result[thread], thread / wave * wave + thread * 3 % wave);
  }
}

// AMD's results are those of LLVM's constant folder, and NVIDIA's follow the PTX ISA.
TEST(ByteSelection, FollowsEachVendorsSelector) {
  const auto select = [](const char *architecture, const std::string &call,
                         const std::vector<uint32_t> &selectors) {
    Rig rig(architecture);
    return rig.map<uint32_t>(rig.kernel("%s = load i32, ptr addrspace(1) %in.t\n%y = call i32 " +
                                            call + "\nstore i32 %y, ptr addrspace(1) %out.t",
                                        selectors.size()),
                             selectors);
  };
  EXPECT_THAT(select("gfx90a", "@llvm.amdgcn.perm(i32 u0x87662584, i32 u0x03829100, i32 %s)",
                     {0x07040300, 0x0b0a0908, 0xff0e0d0c}),
              ElementsAre(0x87840300, 0xff0000ff, 0xffffff00));
  EXPECT_THAT(select("sm_80", "@llvm.nvvm.prmt(i32 u0x03829100, i32 u0x87662584, i32 %s)",
                     {0x7430, 0xffff7430, 0xfd98}),
              ElementsAre(0x87840300, 0x87840300, 0xff00ff00));
}

std::vector<float> evaluate(Rig &rig, const std::string &code, const std::vector<float> &input) {
  return rig.map<float>(rig.kernel("%x = load float, ptr addrspace(1) %in.t\n" + code +
                                       "\nstore float %y, ptr addrspace(1) %out.t",
                                   input.size()),
                        input);
}

TEST(Approximations, FlushSubnormals) {
  for (const auto &[architecture, exp2, log2] :
       {std::tuple{"sm_80", "nvvm.ex2.approx.ftz.f32", "nvvm.lg2.approx.ftz.f"},
        std::tuple{"gfx90a", "amdgcn.exp2.f32", "amdgcn.log.f32"}}) {
    Rig rig(architecture);
    EXPECT_THAT(evaluate(rig, fmt::format("%y = call float @llvm.{}(float %x)", exp2),
                         {3, 0.5F, -130, -INFINITY}),
                ElementsAre(8, testing::FloatEq(1.41421356F), 0, 0));
    EXPECT_THAT(
        evaluate(rig, fmt::format("%y = call float @llvm.{}(float %x)", log2), {8, 10, 0x1p-130F}),
        ElementsAre(3, testing::FloatEq(3.32192809F), -INFINITY));
  }
}

TEST(NarrowFloats, RoundToNearestEven) {
  Rig rig("sm_86");
  const auto through = [&](const char *type, const std::vector<float> &input) {
    return evaluate(
        rig, fmt::format("%n = fptrunc float %x to {0}\n%y = fpext {0} %n to float", type), input);
  };
  EXPECT_THAT(through("bfloat", {257, 259, -257.5F, 0x1p-130F, 3.4e38F, NAN}),
              ElementsAre(256, 260, -258, 0x1p-130F, INFINITY, testing::IsNan()));
  EXPECT_THAT(through("half", {2049, 2051, 0x1p-24F, 65520, NAN}),
              ElementsAre(2048, 2052, 0x1p-24F, INFINITY, testing::IsNan()));
}

TEST(NarrowFloats, ArithmeticAndDoublesLinkAndRoundOnce) {
  Rig rig("sm_86");
  for (const auto &[type, tie] : {std::pair{"bfloat", 257.0F}, std::pair{"half", 2049.0F}})
    EXPECT_THAT(evaluate(rig,
                         fmt::format(R"(
                  %d = fpext float %x to double
                  %above = fadd double %d, 0x3E00000000000000
                  %n = fptrunc double %above to {0}
                  %twice = fadd {0} %n, %n
                  %y = fpext {0} %twice to float)",
                                     type),
                         {tie, 3}),
                ElementsAre(2 * (tie + 1), 6));
}

/// A host with F16C never calls these.
TEST(NarrowFloats, TheLibraryCarriesEveryHalfThereAndBack) {
  const auto find = [](std::string_view name) {
    const std::vector<HostSymbol> library = floatLibrary();
    return std::bit_cast<float (*)(float)>(
        std::ranges::find(library, name, &HostSymbol::name)->address);
  };
  const auto extend = find("__extendhfsf2");
  const auto truncate = find("__truncsfhf2");
  EXPECT_EQ(extend(std::bit_cast<float>(0xabcdc100U)), -2.5F);
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const bool isNan = (bits & 0x7fff) > 0x7c00;
    ASSERT_EQ(std::bit_cast<uint32_t>(truncate(extend(std::bit_cast<float>(bits)))),
              isNan ? bits | 0x200 : bits);
  }
}

} // namespace
} // namespace ingot::sim
