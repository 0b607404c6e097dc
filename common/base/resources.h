// Data files that the build embeds: examples and the tasks' own files.
#pragma once

#include <span>
#include <string_view>

namespace temper {

struct Resource {
  std::string_view path;  // From the repository's root.
  std::string_view content;
};

// Sorted by path.
std::span<const Resource> AllResources();

// The content of the file at `path`, which must have been embedded.
std::string_view ResourceAt(std::string_view path);

}  // namespace temper
