// RUN: ingot-opt %s --ingot-choose-encodings --verify-diagnostics

// expected-error @below {{is stored as codes, but has no encoding to say what they mean}}
llm.weight @codes : tensor<8x8xf32> = [#llm.slice<"codes" : i4, count = 8>]
