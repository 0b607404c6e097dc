// Who is calling.
#pragma once

#include <string>

#include "temper/v1/access.pb.h"

namespace temper::coordinator {

struct Caller {
  bool is_admin() const { return role == v1::ROLE_ADMIN; }
  bool may_run_secrets() const { return role == v1::ROLE_HELDOUT_WORKER; }

  std::string name;  // Its token's.
  v1::Role role = v1::ROLE_VIEWER;
  int launch = 0;  // If the token is a launch's.
};

}  // namespace temper::coordinator
