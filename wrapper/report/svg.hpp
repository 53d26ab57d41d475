// Just enough SVG for the report's charts. Colours are classes of the page's style sheet.
#pragma once

#include <optional>

#include "common/text.hpp"

namespace hpcrun {

struct Box {
    double x = 0, y = 0, width = 0, height = 0;
};

// A scale of colours from 0 to `top`.
struct Heat {
    static constexpr int levels = 8;
    double top = 1;

    int level(double value) const;
    std::string fill(std::optional<double> value) const;
    std::string ink(std::optional<double> value) const;  // for text on that fill
};

class Svg {
  public:
    static constexpr double width = 500;

    void rect(const Box& box, std::string_view style, std::string_view tooltip = "");
    // `style` starts with the anchor: "start", "middle" or "end".
    void text(double x, double y, std::string_view style, std::string_view words);
    void rule(double from_x, double to_x, double y);
    // The scale's colours, from "0" to `top_label`, then `caption`.
    void legend(double y, std::string_view top_label, std::string_view caption);

    // `description` is for those who cannot see it.
    std::string finish(double height, std::string_view description) const;

  private:
    std::string body_;
};

// `name` with its start left out where it is longer than `letters`: hosts differ at their ends.
std::string shortened(const std::string& name, std::size_t letters);

}  // namespace hpcrun
