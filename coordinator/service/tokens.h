// Who is calling. Each role has one token, in a file of the coordinator's home.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/files.h"
#include "coordinator/ranking/view.h"

namespace temper {

// Thread-safe.
class Tokens {
 public:
  // Makes any token that is missing. Deleting a file and restarting revokes it.
  static absl::StatusOr<Tokens> Load(const Path& home);

  // The role that an authorization header proves. UNAUTHENTICATED for none, and
  // PERMISSION_DENIED unless it is `needed`, or an admin standing in for a
  // submitter.
  absl::StatusOr<Role> Admit(std::string_view authorization, Role needed) const;

 private:
  std::map<Role, std::string> tokens_;
};

}  // namespace temper
