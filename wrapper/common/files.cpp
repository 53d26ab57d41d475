#include "common/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "common/error.hpp"

namespace hpcrun {
namespace {

// Returns 0 or an errno value; ENXIO stands for "not a regular file".
int read_into(std::string& contents, const fs::path& file, std::size_t limit) {
    const FileDescriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    struct stat status {};
    if (!input || fstat(input.get(), &status) != 0) return errno;
    if (!S_ISREG(status.st_mode)) return ENXIO;
    // sysfs gives every file the size of a page, whatever it holds.
    constexpr std::size_t largest_page = 65536;
    if (const auto size = static_cast<std::size_t>(status.st_size); size > largest_page) {
        if (size > limit) return EFBIG;
        contents.reserve(size);
    }
    std::array<char, 65536> chunk;
    for (;;) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(input.get(), chunk.data(), chunk.size()));
        if (count <= 0) return count == 0 ? 0 : errno;
        contents.append(chunk.data(), count);
        if (contents.size() > limit) return EFBIG;
    }
}

}  // namespace

void FileDescriptor::close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

std::string read_file(const fs::path& file, std::size_t limit) {
    std::string contents;
    const int failure = read_into(contents, file, limit);
    if (failure == 0) return contents;
    const std::string action = "cannot read " + printable(file.native());
    if (failure == ENXIO) throw Error(action + ": it is not a regular file");
    if (failure == EFBIG) throw Error(action + ": it is larger than the limit of " + std::to_string(limit) + " bytes");
    throw system_failure(action, failure);
}

std::optional<std::string> try_read_file(const fs::path& file, std::size_t limit) {
    std::string contents;
    if (read_into(contents, file, limit) != 0) return std::nullopt;
    return contents;
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
        if (count < 0) return false;
        bytes.remove_prefix(count);
    }
    return true;
}

void write_file_atomically(const fs::path& file, std::string_view contents, mode_t mode) {
    const std::string action = "cannot write " + printable(file.native());
    std::string draft = file.parent_path() / ".draft-XXXXXX";
    const FileDescriptor output(mkostemp(draft.data(), O_CLOEXEC));
    if (!output) throw system_failure(action);
    // Network file systems report a full disk only on close, so a duplicate is closed before the rename.
    if (fchmod(output.get(), mode) != 0 || !write_all(output.get(), contents) || close(dup(output.get())) != 0 ||
        rename(draft.c_str(), file.c_str()) != 0) {
        const int failure = errno;
        unlink(draft.c_str());
        throw system_failure(action, failure);
    }
}

Strings list_directory(const fs::path& folder) {
    Strings names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
}

bool is_private_directory(const fs::path& folder) {
    struct stat status {};
    return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_private_directory(const fs::path& folder) {
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
        throw system_failure("cannot create " + printable(folder.native()));
    }
    if (!is_private_directory(folder)) {
        throw Error(printable(folder.native()) + " is a link, someone else's, or open to others; remove it");
    }
}

}  // namespace hpcrun
