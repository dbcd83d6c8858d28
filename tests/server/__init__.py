"""Tests of `ingot serve`. Run one as `tests/server/with-client -m tests.server.chat_test`."""

import sys
from pathlib import Path

# The commands' harnesses are plain modules beside their own tests.
sys.path.append(str(Path(__file__).parents[1] / "tools"))
