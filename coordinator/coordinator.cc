#include "coordinator/coordinator.h"

#include "common/home.h"
#include "common/status.h"

namespace temper {

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(
    Options options, const Clock& clock) {
  const Path home = options.home;
  RETURN_IF_ERROR(MakeFolder(home, /*secret=*/true));
  ASSIGN_OR_RETURN(File lock, Annotate(LockFolder(home, /*wait=*/false),
                                       "a coordinator is already running"));
  std::unique_ptr<Coordinator> self(
      new Coordinator(std::move(options), std::move(lock)));
  const Options& o = self->options_;
  ASSIGN_OR_RETURN(self->tokens_, Tokens::Load(home));
  ASSIGN_OR_RETURN(auto store, Store::Open(home / "store"));
  ASSIGN_OR_RETURN(self->ledger_,
                   Ledger::Open(std::move(store), clock, o.lease));
  for (const std::string& name : ListFolder(home / "weights")) {
    if (name.ends_with(".part")) RemoveAll(home / "weights" / name);
  }
  self->workers_.emplace(*self->ledger_, home / "weights");
  ASSIGN_OR_RETURN(
      self->rpc_, RpcServer::Start(
                      {*self->ledger_, *self->workers_, self->tokens_, o.tasks},
                      o.host, o.port));
  ASSIGN_OR_RETURN(self->web_, WebServer::Start(*self->ledger_, o.http_port));
  RETURN_IF_ERROR(WriteFile(home / kPageFile, self->page()));
  RETURN_IF_ERROR(WriteFile(home / kAddressFile, self->address()));
  return self;
}

Coordinator::~Coordinator() {
  RemoveAll(options_.home / kAddressFile);
  RemoveAll(options_.home / kPageFile);
}

std::string Coordinator::address() const {
  const bool everywhere = options_.host == "0.0.0.0" || options_.host == "[::]";
  return absl::StrCat(everywhere ? "127.0.0.1" : options_.host, ":",
                      rpc_->port());
}

std::string Coordinator::page() const {
  return absl::StrCat("http://127.0.0.1:", web_->port(), "/");
}

}  // namespace temper
