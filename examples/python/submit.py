"""Submits a recipe over gRPC, waits for it, and prints the board.

pip install grpcio grpcio-tools
TEMPER_SERVER=host:7410 TEMPER_TOKEN=... python submit.py recipe.yaml
"""

import os
import sys
import uuid
from pathlib import Path

import grpc

# grpcio-tools compiles the protos as they are imported.
sys.path.append(str(Path(__file__).resolve().parents[2] / "proto"))
api, services = grpc.protos_and_services("temper/v1/client_service.proto")
resources = grpc.protos("temper/v1/resources.proto")


def connect(server: str) -> grpc.Channel:
    direct = [("grpc.enable_http_proxy", 0)]  # A proxy would be handed the token.
    if not server.startswith("tls://"):
        return grpc.insecure_channel(server, direct)
    authority = Path(os.environ["TEMPER_CA"]).read_bytes() if "TEMPER_CA" in os.environ else None
    credentials = grpc.ssl_channel_credentials(authority)
    return grpc.secure_channel(server.removeprefix("tls://"), credentials, direct)


def main(recipe: Path) -> None:
    temper = services.ClientServiceStub(connect(os.environ["TEMPER_SERVER"]))
    options = {"metadata": [("authorization", f"Bearer {os.environ['TEMPER_TOKEN']}")]}
    file = {"name": recipe.name, "content": recipe.read_bytes()}
    pr = temper.Submit(api.SubmitRequest(recipe=file, request_id=uuid.uuid4().hex), **options).pr
    cursor = -1
    while pr.state in (resources.PR_STATE_QUEUED, resources.PR_STATE_RUNNING):
        cursor = temper.ListEvents(
            api.ListEventsRequest(since=cursor, wait_ms=2000), **options
        ).cursor
        pr = temper.GetPr(api.GetPrRequest(pr=pr.number), **options).pr
    for row in temper.GetBoard(api.GetBoardRequest(campaign=pr.campaign), **options).board.rows:
        print(f"{row.rank:3}  PR {row.pr:<4} {row.estimate:.3f}  {row.title}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
