#include "tests/kernels/random_model.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace ingot::test {
namespace {

using Row = std::vector<double>;

double activate(const std::string &name, double x) {
  const std::map<std::string, double> values = {
      {"silu", x / (1 + std::exp(-x))},
      {"gelu", x / 2 * (1 + std::erf(x / std::sqrt(2)))},
      {"gelu_new",
       x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)))},
      {"quick_gelu", x / (1 + std::exp(-1.702 * x))},
      {"relu", x > 0 ? x : 0},
      {"relu2", x > 0 ? x * x : 0}};
  return values.at(name);
}

Row add(Row a, const Row &b) {
  for (size_t i = 0; i < a.size(); ++i)
    a[i] += b[i];
  return a;
}

class Reference {
public:
  explicit Reference(const RandomModel &model)
      : model_(model), shape_(model.shape), keys_(shape_.layers), values_(shape_.layers) {}

  std::vector<float> next(int32_t token) {
    const float *embedding =
        &tensor("model.embed_tokens.weight")[size_t{1} * token * shape_.hidden];
    Row x(embedding, embedding + shape_.hidden);
    for (int layer = 0; layer < shape_.layers; ++layer) {
      const std::string prefix = "model.layers." + std::to_string(layer) + ".";
      x = add(x, attention(layer, prefix + "self_attn.", norm(prefix + "input_layernorm", x)));
      x = add(x, feedForward(prefix + "mlp.", norm(prefix + "post_attention_layernorm", x)));
    }
    const Row logits = linear("model.embed_tokens", norm("model.norm", x));
    return {logits.begin(), logits.end()};
  }

private:
  const std::vector<float> &tensor(const std::string &name) const {
    return model_.tensors.at(name).values;
  }

  Row linear(const std::string &name, const Row &x) const {
    const std::vector<float> &weight = tensor(name + ".weight");
    const bool biased = model_.tensors.contains(name + ".bias");
    Row y = biased ? Row(tensor(name + ".bias").begin(), tensor(name + ".bias").end())
                   : Row(weight.size() / x.size());
    for (size_t i = 0; i < y.size(); ++i)
      y[i] = std::inner_product(x.begin(), x.end(), &weight[i * x.size()], y[i]);
    return y;
  }

  Row norm(const std::string &name, Row x) const {
    const std::vector<float> &gain = tensor(name + ".weight");
    const auto size = std::ssize(gain);
    for (auto run = x.begin(); run != x.end(); run += size) {
      const double meanSquare =
          std::inner_product(run, run + size, run, 0.0) / static_cast<double>(size);
      for (int i = 0; i < size; ++i)
        run[i] *= gain[i] / std::sqrt(meanSquare + 1e-5);
    }
    return x;
  }

  Row rotate(Row x, size_t position) const {
    const int half = shape_.headSize / 2;
    for (size_t head = 0; head < x.size(); head += shape_.headSize)
      for (int i = 0; i < half; ++i) {
        const double angle = static_cast<double>(position) / shape_.ropeFactor /
                             std::pow(shape_.ropeTheta, static_cast<double>(i) / half);
        const double a = x[head + i];
        const double b = x[head + half + i];
        x[head + i] = a * std::cos(angle) - b * std::sin(angle);
        x[head + half + i] = b * std::cos(angle) + a * std::sin(angle);
      }
    return x;
  }

  Row attention(int layer, const std::string &prefix, const Row &x) {
    const size_t position = keys_[layer].size();
    auto heads = [&](const std::string &which) {
      const Row y = linear(prefix + which + "_proj", x);
      return rotate(shape_.headNorms ? norm(prefix + which + "_norm", y) : y, position);
    };
    const Row queries = heads("q");
    keys_[layer].push_back(heads("k"));
    values_[layer].push_back(linear(prefix + "v_proj", x));

    const size_t size = shape_.headSize;
    Row mixed(queries.size());
    for (int head = 0; head < shape_.heads; ++head) {
      const size_t shared = head / (shape_.heads / shape_.kvHeads) * size;
      const double *query = &queries[head * size];
      Row weights;
      for (const Row &key : keys_[layer]) {
        double score =
            std::inner_product(query, query + size, &key[shared], 0.0) / std::sqrt(shape_.headSize);
        if (shape_.scoreCap != 0)
          score = shape_.scoreCap * std::tanh(score / shape_.scoreCap);
        const bool seen = shape_.window == 0 || position < weights.size() + shape_.window;
        weights.push_back(seen ? std::exp(score) : 0);
      }
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (size_t key = 0; key <= position; ++key)
        for (size_t i = 0; i < size; ++i)
          mixed[head * size + i] += weights[key] / total * values_[layer][key][shared + i];
    }
    return linear(prefix + "o_proj", mixed);
  }

  Row feedForward(const std::string &prefix, const Row &x) const {
    const Row gate = linear(prefix + "gate_proj", x);
    Row hidden = linear(prefix + "up_proj", x);
    for (size_t i = 0; i < hidden.size(); ++i)
      hidden[i] *= activate(shape_.activation, gate[i]);
    return linear(prefix + "down_proj", hidden);
  }

  const RandomModel &model_;
  const ModelShape &shape_;
  std::vector<std::vector<Row>> keys_, values_;
};

} // namespace

Logits referenceLogits(const RandomModel &model, const std::vector<int32_t> &tokens) {
  Reference reference(model);
  Logits logits;
  for (const int32_t token : tokens)
    logits.push_back(reference.next(token));
  return logits;
}

} // namespace ingot::test
