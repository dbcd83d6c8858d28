#pragma once

#include "runtime/support/mapped_file.h"

#include <map>
#include <string>

namespace ingot {

/// The entries of an uncompressed zip or zip64 archive by name, pointing into `content`. libzip
/// does not tell where an entry's bytes lie, so with it they could only be copied.
std::map<std::string_view, Bytes> readZipDirectory(Bytes content, const std::string &file);

} // namespace ingot
