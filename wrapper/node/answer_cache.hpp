// Keeps a costly answer in a file, so that of many processes that want it only one asks.
#pragma once

#include <functional>

#include "common/process.hpp"

namespace hpcrun {

struct Answer {
    std::string text;
    Seconds lifetime;
};

// What `file` holds for `key` (one line), or else what `ask` gives, which is then stored. Waits up to `patience`
// for another process that is asking. A file that cannot be read, locked or written only costs the saving.
std::string cached_answer(const fs::path& file, const std::string& key, Seconds patience,
                          const std::function<Answer()>& ask);

}  // namespace hpcrun
