// The JSON form of each command's result. docs/reports.md lists the fields.
#pragma once

#include "report/report.hpp"

namespace hpcrun {

std::string report_json(const Report& report);
std::string comparison_json(const Report& first, const Report& second);

}  // namespace hpcrun
