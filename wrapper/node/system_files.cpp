#include "node/system_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

namespace hpcrun {

// Rebuilds the folders and links that lead to `path` in the copy, and returns the place that it has there.
fs::path SystemFiles::mirror(const fs::path& path) const {
    fs::path reached;
    for (const fs::path& part : path) {
        const fs::path next = reached / part;
        std::error_code absent;
        // /proc/net leads through the reader's own process id, which means nothing later.
        const fs::path target = reached == "proc" ? fs::path() : fs::read_symlink(root_ / next, absent);
        const fs::path resolved = (reached / target).lexically_normal();
        if (target.empty() || target.is_absolute() || *resolved.begin() == "..") {
            reached = next;
            continue;
        }
        fs::create_directories(copy_ / reached);
        if (!fs::is_symlink(copy_ / next)) fs::create_symlink(target, copy_ / next);
        reached = resolved;
    }
    fs::create_directories((copy_ / reached).parent_path());
    return copy_ / reached;
}

std::string SystemFiles::text(const std::string& path) const {
    constexpr std::size_t largest_table = 64 << 20;
    const auto contents = try_read_file(root_ + path, largest_table);
    if (!contents) return "";
    if (!copy_.empty()) write_file_atomically(mirror(path), *contents, 0644);
    return std::string(trim(*contents));
}

std::string SystemFiles::link_name(const std::string& path) const {
    std::error_code absent;
    const fs::path target = fs::read_symlink(root_ + path, absent);
    if (absent) return "";
    if (!copy_.empty()) {
        const fs::path link = mirror(fs::path(path).parent_path()) / fs::path(path).filename();
        fs::create_directories(link.parent_path());
        if (!fs::is_symlink(link)) fs::create_symlink(target, link);
    }
    return target.filename();
}

Strings SystemFiles::list(const std::string& path) const {
    Strings names = list_directory(root_ + path);
    std::sort(names.begin(), names.end(),
              [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    for (const std::string& name : copy_.empty() ? Strings() : names) exists(path + "/" + name);
    return names;
}

bool SystemFiles::exists(const std::string& path) const {
    std::error_code absent;
    if (!fs::exists(fs::symlink_status(root_ + path, absent))) return false;
    if (copy_.empty()) return true;
    if (const fs::path place = mirror(path); fs::is_directory(root_ + path, absent)) fs::create_directories(place);
    return true;
}

bool SystemFiles::can_open(const std::string& path) const {
    const FileDescriptor file(open((root_ + path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (file && !copy_.empty()) write_file_atomically(mirror(path), "", 0644);
    return static_cast<bool>(file);
}

void save_in_snapshot(const fs::path& file, std::string_view contents) {
    fs::create_directories(file.parent_path());
    write_file_atomically(file, contents, 0644);
}

}  // namespace hpcrun
