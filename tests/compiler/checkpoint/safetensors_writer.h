#pragma once

#include "runtime/support/json.h"

#include <map>
#include <string>
#include <vector>

namespace ingot::test {

struct StoredTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::string data;
};

using StoredTensors = std::map<std::string, StoredTensor>;

inline std::string withHeader(const std::string &header, const std::string &data) {
  std::string file;
  for (int shift = 0; shift < 64; shift += 8)
    file += static_cast<char>(uint64_t{header.size()} >> shift);
  return file + header + data;
}

inline std::string safetensorsFile(const StoredTensors &tensors) {
  Json header = Json::object();
  std::string data;
  for (const auto &[name, tensor] : tensors) {
    header[name] = {{"dtype", tensor.dtype},
                    {"shape", tensor.shape},
                    {"data_offsets", {data.size(), data.size() + tensor.data.size()}}};
    data += tensor.data;
  }
  return withHeader(header.dump(), data);
}

} // namespace ingot::test
