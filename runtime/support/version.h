#pragma once

namespace ingot {

const char *version();

} // namespace ingot
