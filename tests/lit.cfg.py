"""Configures lit for the IR tests. Lit.cmake passes the parameters."""

import os
from pathlib import Path

import lit.formats

# lit defines these two before it runs this file.
config = globals()["config"]
parameters = globals()["lit_config"].params

config.name = "ingot"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest(execute_external=False)
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = parameters["output"]
config.environment["PATH"] = os.pathsep.join(
    [parameters["ingot_bin"], parameters["llvm_bin"], config.environment["PATH"]]
)
