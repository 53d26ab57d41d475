// Reading a TOML file, for settings and recipes alike.
#pragma once

#include <toml++/toml.h>

#include "common/error.hpp"
#include "common/files.hpp"

namespace hpcrun {

// "FILE:LINE", for messages.
inline std::string place_of(const toml::source_region& source) {
    return (source.path ? printable(*source.path) : "") + ":" + std::to_string(source.begin.line);
}

// Throws Error with the file and the line.
inline toml::table read_toml(const fs::path& file) {
    try {
        return toml::parse(read_file(file), file.native());
    } catch (const toml::parse_error& error) {
        throw Error(place_of(error.source()) + ": " + printable(error.description()) +
                    ". The file must be UTF-8 TOML, with lines such as: pin = \"ranks\"");
    }
}

}  // namespace hpcrun
