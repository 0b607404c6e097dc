"""Reads the lists that the coordinator gives a page at a time."""

from temper._connection import Connection
from temper._errors import InvalidArgument
from temper.v1 import board_pb2, resources_pb2, run_pb2
from temper.v1 import client_service_pb2 as api

_SPLITS = {
    "public": run_pb2.SPLIT_PUBLIC,
    "heldout": run_pb2.SPLIT_HELDOUT,
    "sealed": run_pb2.SPLIT_SEALED,
}


def list_prs(connection: Connection, campaign: str) -> list[resources_pb2.Pr]:
    prs: list[resources_pb2.Pr] = []
    request = api.ListPrsRequest(campaign=campaign)
    while page := connection.call(request, api.ListPrsResponse).prs:
        prs += page
        request = api.ListPrsRequest(campaign=prs[-1].campaign, after=prs[-1].number)
    return prs


def read_board(
    connection: Connection, campaign: str, split: str, limit: int | None
) -> board_pb2.Board:
    """Returns the first `limit` rows, or all for None or 0."""
    known = _SPLITS.get(split.lower().replace("-", "").replace("_", ""))
    if known is None:
        raise InvalidArgument(f"unknown split '{split}'; expected public, heldout or sealed")
    request = api.GetBoardRequest(campaign=campaign, split=known, limit=limit)
    board = page = connection.call(request, api.GetBoardResponse).board
    request.campaign = board.campaign.name
    request.offset = len(page.rows)
    seen = {row.pr for row in board.rows}
    while page.rows and request.offset < min(page.total, limit or page.total):
        request.limit = limit - request.offset if limit else 0
        page = connection.call(request, api.GetBoardResponse).board
        request.offset += len(page.rows)
        # A new score between pages may move a row across them.
        board.rows.extend(row for row in page.rows if row.pr not in seen)
        seen.update(row.pr for row in page.rows)
    return board
