// Writes projections in the formats' own layouts, and keeps the values that they stand for.

#include "runtime/support/arithmetic.h"
#include "runtime/support/narrow_float.h"
#include "tests/kernels/random_model.h"

#include <cmath>
#include <functional>
#include <random>

namespace ingot::test {
namespace {

using Kind = StoredFormat::Kind;
using RawTensor = RandomModel::RawTensor;

template <typename T>
RawTensor raw(std::string type, std::vector<int> shape, const std::vector<T> &values) {
  return {std::move(type),
          std::move(shape),
          {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)}};
}

RawTensor rawFloats(const std::string &type, std::vector<int> shape,
                    const std::vector<float> &values) {
  if (type == "F32")
    return raw(type, std::move(shape), values);
  std::vector<uint16_t> narrow(values.size());
  std::ranges::transform(values, narrow.begin(), type == "F16" ? floatToF16 : floatToBf16);
  return raw(type, std::move(shape), narrow);
}

/// Bit streams of `length` fields each, which run down the columns or along the rows.
RawTensor bitStreams(int streams, int length, int bits, bool down,
                     const std::function<int(int stream, int place)> &field) {
  const int words = length * bits / 32;
  std::vector<uint32_t> packed(size_t{1} * streams * words);
  for (int stream = 0; stream < streams; ++stream)
    for (int bit = 0; bit < length * bits; ++bit)
      packed[down ? bit / 32 * streams + stream : stream * words + bit / 32] |=
          (field(stream, bit / bits) >> bit % bits & 1U) << bit % 32;
  return raw("I32", down ? std::vector{words, streams} : std::vector{streams, words}, packed);
}

class Projection {
public:
  Projection(RandomModel &model, std::string module, const StoredFormat &format)
      : model_(model), module_(std::move(module)), format_(format),
        weight_(model.tensors.at(module_ + "weight")), outputs_(weight_.shape[0]),
        inputs_(weight_.shape[1]), random_(module_.size() + model.quantized.size()),
        codes_(draw(outputs_ * inputs_, 1 << format.bits)) {}

  void writeGptq() {
    const int size = format_.group != 0 ? format_.group : inputs_;
    const auto groups = static_cast<int>(ceilDiv(inputs_, size));
    std::vector<int> groupOf = draw(inputs_, groups);
    for (int input = 0; !format_.actOrder && input < inputs_; ++input)
      groupOf[input] = input / size;
    const int middle = 1 << (format_.bits - 1);
    const std::vector<int> zeros = format_.zeros
                                       ? draw(groups * outputs_, 2 * middle)
                                       : std::vector(size_t{1} * groups * outputs_, middle);
    const std::vector<float> scales = drawFloats(groups * outputs_, spread() / middle);
    define([&](int output, int input, int code) {
      const int at = groupOf[input] * outputs_ + output;
      return scales[at] * static_cast<float>(code - zeros[at]);
    });
    storeCodeColumns();
    store("qzeros", bitStreams(groups, outputs_, format_.bits, false, [&](int group, int output) {
            return zeros[group * outputs_ + output];
          }));
    store("scales", rawFloats(format_.scales, {groups, outputs_}, scales));
    store("g_idx", raw("I32", {inputs_}, groupOf));
  }

  void writeSqueezeLlm() {
    const int entries = 1 << format_.bits;
    const std::vector<float> tables = drawFloats(outputs_ * entries, spread());
    define([&](int output, int, int code) { return tables[output * entries + code]; });
    storeCodeColumns();
    store("lookup_table", raw("F32", {outputs_, entries}, tables));
    if (!format_.outliers)
      return;
    // Most outputs have a few or none, and some have more than a warp has lanes.
    std::vector<int> starts = {0};
    std::vector<int> columns;
    std::vector<float> values;
    for (int output = 0; output < outputs_; ++output) {
      for (int input = 0; input < inputs_; ++input)
        if (random_() % (output % 29 == 0 ? 2 : 90) == 0) {
          columns.push_back(input);
          values.push_back(drawFloats(1, 3 * spread()).front());
          weight_.values[output * inputs_ + input] += values.back();
        }
      starts.push_back(static_cast<int>(columns.size()));
    }
    store("rows", raw("I32", {outputs_ + 1}, starts));
    store("cols", raw("I32", {starts.back()}, columns));
    store("vals", raw("F32", {starts.back()}, values));
  }

  void writeFp8() {
    for (int &code : codes_)
      code -= code % 128 == 127 ? 1 : 0; // NaN
    const auto down = static_cast<int>(ceilDiv(outputs_, format_.group));
    const auto across = static_cast<int>(ceilDiv(inputs_, format_.group));
    const std::vector<float> scales = drawFloats(down * across, spread() / 128);
    define([&](int output, int input, int code) {
      const int exponent = code / 8 % 16;
      const float magnitude = std::ldexp(static_cast<float>(code % 8 + (exponent != 0 ? 8 : 0)),
                                         std::max(exponent, 1) - 10);
      return (code < 128 ? magnitude : -magnitude) *
             scales[output / format_.group * across + input / format_.group];
    });
    store("weight",
          raw("F8_E4M3", weight_.shape, std::vector<uint8_t>(codes_.begin(), codes_.end())));
    store("weight_scale_inv", rawFloats(format_.scales, {down, across}, scales));
  }

  void writeNf4() {
    // The format stores its table, so any will do.
    std::vector<float> table(16);
    for (int code = 0; code < 16; ++code)
      table[code] = std::sin(static_cast<float>(code - 7) / 5);
    const auto blocks = static_cast<int>(ceilDiv(std::ssize(codes_), format_.group));
    const std::vector<float> scales = drawFloats(blocks, spread());
    define([&](int output, int input, int code) {
      return table[code] * scales[(output * inputs_ + input) / format_.group];
    });
    std::vector<uint8_t> pairs;
    for (size_t i = 0; i < codes_.size(); i += 2)
      pairs.push_back(codes_[i] << 4 | codes_[i + 1]);
    const std::string state = Json{
        {"quant_type", "nf4"},
        {"blocksize", format_.group},
        {"dtype", "float32"},
        {"shape", weight_.shape}}.dump();
    store("weight", raw("U8", {outputs_ * inputs_ / 2, 1}, pairs));
    store("weight.absmax", raw("F32", {blocks}, scales));
    store("weight.quant_map", raw("F32", {16}, table));
    store("weight.quant_state.bitsandbytes__nf4", {"U8", {static_cast<int>(state.size())}, state});
  }

private:
  double spread() const { return 1 / std::sqrt(inputs_); }

  std::vector<int> draw(int count, int limit) {
    std::vector<int> values(count);
    for (int &value : values)
      value = static_cast<int>(random_() % limit);
    return values;
  }

  /// Of either sign, and exact in the format's type for scales.
  std::vector<float> drawFloats(int count, double limit) {
    std::vector<float> values(count);
    for (float &value : values) {
      value = static_cast<float>((static_cast<double>(random_()) / 0x1p31 - 1) * limit);
      if (format_.scales != "F32")
        value = format_.scales == "F16" ? f16ToFloat(floatToF16(value))
                                        : bf16ToFloat(floatToBf16(value));
    }
    return values;
  }

  void define(const std::function<float(int output, int input, int code)> &value) {
    for (int i = 0; i < outputs_ * inputs_; ++i)
      weight_.values[i] = value(i / inputs_, i % inputs_, codes_[i]);
  }

  void store(const std::string &suffix, RawTensor tensor) {
    model_.quantized[module_ + suffix] = std::move(tensor);
  }

  void storeCodeColumns() {
    store("qweight", bitStreams(outputs_, inputs_, format_.bits, true, [&](int output, int input) {
            return codes_[output * inputs_ + input];
          }));
  }

  RandomModel &model_;
  std::string module_;
  const StoredFormat &format_;
  RandomModel::Tensor &weight_;
  int outputs_;
  int inputs_;
  std::mt19937 random_;
  std::vector<int> codes_;
};

Json configOf(const StoredFormat &format) {
  switch (format.kind) {
  case Kind::Gptq:
    return {{"quant_method", "gptq"}, {"checkpoint_format", "gptq_v2"},
            {"bits", format.bits},    {"group_size", format.group != 0 ? format.group : -1},
            {"sym", !format.zeros},   {"desc_act", format.actOrder}};
  case Kind::Fp8:
    return {{"quant_method", "fp8"}, {"weight_block_size", {format.group, format.group}}};
  case Kind::Nf4:
    return {
        {"quant_method", "bitsandbytes"}, {"load_in_4bit", true}, {"bnb_4bit_quant_type", "nf4"}};
  case Kind::SqueezeLlm:
    break;
  }
  return nullptr;
}

} // namespace

std::string StoredFormat::name() const {
  constexpr std::array kKinds = {"gptq", "squeezellm", "fp8_", "nf"};
  return kKinds.at(static_cast<size_t>(kind)) + std::to_string(bits) + "_by" +
         std::to_string(group);
}

std::vector<StoredFormat> everyFormat() {
  return {{.bits = 4, .group = 128, .zeros = true, .actOrder = true},
          {.kind = Kind::SqueezeLlm, .bits = 3, .outliers = true, .scales = "F32"},
          {.kind = Kind::Nf4, .bits = 4, .group = 64, .scales = "F32"},
          {.kind = Kind::Fp8, .bits = 8, .group = 128, .scales = "F32"},
          {.bits = 3, .group = 64, .zeros = true, .scales = "BF16"},
          {.bits = 2, .group = 48},
          {.bits = 8, .group = 0, .zeros = true, .scales = "F32"},
          {.kind = Kind::SqueezeLlm, .bits = 4, .scales = "F32"}};
}

void RandomModel::quantize(const StoredFormat &format) {
  quantizationConfig = configOf(format);
  constexpr std::array kWriters = {&Projection::writeGptq, &Projection::writeSqueezeLlm,
                                   &Projection::writeFp8, &Projection::writeNf4};
  for (const auto &[name, tensor] : tensors)
    if (name.ends_with("_proj.weight"))
      std::invoke(kWriters.at(static_cast<size_t>(format.kind)),
                  Projection(*this, name.substr(0, name.rfind('.') + 1), format));
}

} // namespace ingot::test
