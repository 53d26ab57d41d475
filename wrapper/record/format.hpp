// A node's record as text: lines of tab-separated fields, each line named by its first. See docs/record.md.
#pragma once

#include <string>
#include <string_view>

#include "record/model.hpp"

namespace hpcrun {

// Raised only when an older reader would misread the file. New kinds of line, and fields at a line's end, are ignored.
constexpr int record_format = 1;

std::string format_record(const NodeRecord& record);

// Throws Error that says what is wrong, and in which line.
NodeRecord parse_record(std::string_view text);

// `text` with each byte that `keep` rejects, and each percent sign, written as %XX.
std::string percent_encoded(std::string_view text, bool (*keep)(unsigned char));

}  // namespace hpcrun
