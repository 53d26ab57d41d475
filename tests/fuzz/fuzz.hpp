// A fuzzer is a few valid inputs and a function that must survive any damage to them.
#pragma once

#include <functional>

#include "common/files.hpp"

namespace hpcrun::fuzz {

struct Fuzzer {
    std::string name;
    int runs;
    std::function<Strings()> samples;
    // May throw Error, to refuse the input. Any other exception, and any sanitizer report, is a fault.
    std::function<void(std::string_view input)> feed;
    bool is_binary = false;  // damage keeps the offsets, as fields are found by them
};

std::vector<Fuzzer> text_fuzzers();
std::vector<Fuzzer> file_fuzzers();

// A folder that lasts for the run.
const fs::path& scratch();

// For what must hold of an input that was accepted.
void expect(bool holds, const char* what);

}  // namespace hpcrun::fuzz
