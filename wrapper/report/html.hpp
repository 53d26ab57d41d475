// One self-contained page: inline style and SVG, no script, and no request to anywhere.
#pragma once

#include "report/report.hpp"

namespace hpcrun {

std::string report_html(const Report& report);
// The first section's title is the page's.
std::string document_html(const Document& document);

}  // namespace hpcrun
