// Keeps job, host and program names text, whatever they hold and wherever they are printed.
#pragma once

#include <string>
#include <string_view>

namespace hpcrun {

// Printable, valid UTF-8. The others start from it.
std::string terminal_text(std::string_view text);
std::string html_text(std::string_view text);
// In quotes where need be, and never a formula for a spreadsheet.
std::string csv_field(std::string_view text);
// With its quotes.
std::string prometheus_label(std::string_view text);

}  // namespace hpcrun
