#pragma once

#include <algorithm>
#include <vector>

namespace hpcrun {

// The upper of the two middle numbers when their count is even; 0 for none.
template <typename Number>
Number median_of(std::vector<Number> numbers) {
    if (numbers.empty()) return 0;
    const auto middle = numbers.begin() + std::ssize(numbers) / 2;
    std::nth_element(numbers.begin(), middle, numbers.end());
    return *middle;
}

}  // namespace hpcrun
