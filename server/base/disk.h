// Durable operations on the local file system.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace firn::disk {

// NOT_FOUND if there is no such file; INVALID_ARGUMENT if it is not a plain one, or is too large.
absl::StatusOr<std::string> Read(const std::filesystem::path& file, size_t max_bytes);

// Creates a file that must not exist, and its folders. On OK it will survive a power cut.
absl::Status Create(const std::filesystem::path& file, absl::string_view contents);

// Creates a folder and its parents, if they are missing. On OK they will survive a power cut.
absl::Status CreateFolders(const std::filesystem::path& folder);

// Flushes a file or folder, and its entry in its parent.
absl::Status Sync(const std::filesystem::path& path);

}  // namespace firn::disk
