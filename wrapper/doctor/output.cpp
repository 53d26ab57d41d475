#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "doctor/diagnosis.hpp"

namespace hpcrun {
namespace {

const char* name_of(Health health) {
    constexpr std::array names{"ok", "skipped", "warning", "failed"};
    return names.at(static_cast<std::size_t>(health));
}

}  // namespace

bool is_sound(const Diagnoses& diagnoses) {
    return std::ranges::count(diagnoses, Health::failed, &Diagnosis::health) == 0;
}

std::string diagnoses_as_text(const Diagnoses& diagnoses) {
    std::string text;
    for (const auto& [check, health, finding, fix] : diagnoses) {
        text += fmt::format("{:<8} {:<14} {}\n", name_of(health), check, printable(finding));
        if (!fix.empty()) text += fmt::format("{:<23} fix: {}\n", "", printable(fix));
    }
    return text;
}

std::string diagnoses_as_json(const Diagnoses& diagnoses) {
    using Json = nlohmann::ordered_json;
    Json checks = Json::array();
    for (const auto& [check, health, finding, fix] : diagnoses) {
        checks.push_back({{"check", check},
                          {"status", name_of(health)},
                          {"finding", finding},
                          {"fix", fix.empty() ? Json() : Json(fix)}});
    }
    return Json{{"sound", is_sound(diagnoses)}, {"checks", checks}}.dump(2, ' ', false,
                                                                         Json::error_handler_t::replace) +
           "\n";
}

}  // namespace hpcrun
