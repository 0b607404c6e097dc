"""A stand-in for the parts of GitHub's REST API that Temper uses, on loopback."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "stand-in-token"


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses = {}  # By commit, newest first.
        self.comments = {}  # By "issues/N" or "commits/SHA", oldest first.
        self.requests = []  # (time, method, path)
        # What the next changes meet: (status, headers), or "lost" for one that takes
        # effect and is not answered. By a word of the path.
        self.mishaps = {"statuses": [], "comments": []}
        self.ids = iter(range(2**33, 2**34))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def comment(self, thread, body):
        made = {"id": next(self.ids), "body": body}
        self.comments.setdefault(thread, []).append(made)
        return made

    def ours(self, thread):
        return [c["body"] for c in self.comments.get(thread, []) if "**Temper**" in c["body"]]

    def states(self, sha):
        return [status["state"] for status in reversed(self.statuses.get(sha, []))]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def page(self, items):
        address = urlsplit(self.path)
        query = parse_qs(address.query)
        size = min(int(query.get("per_page", [30])[0]), 100)
        page = int(query.get("page", [1])[0])
        link = f"<{self.server.url}{address.path}?per_page={size}&page="
        links = [f'{link}1>; rel="first"']
        if page * size < len(items):
            links.append(f'{link}{page + 1}>; rel="next"')
        self.reply(200, items[(page - 1) * size : page * size], {"Link": ", ".join(links)})

    def change(self, path, body):
        if found := re.fullmatch(r"statuses/(\w{40})", path):
            if len(body["description"]) > 140:
                return 422, {"message": "Validation Failed"}
            self.server.statuses.setdefault(found[1], []).insert(0, body)
            return 201, body
        if found := re.fullmatch(r"((?:issues|commits)/\w+)/comments", path):
            return 201, self.server.comment(found[1], body["body"])
        if (found := re.fullmatch(r"(issues/)?comments/(\d+)", path)) and self.command == "PATCH":
            for thread, comments in self.server.comments.items():
                for comment in comments:
                    if comment["id"] == int(found[2]) and bool(found[1]) == ("issues" in thread):
                        comment.update(body)
                        return 200, comment
        return 404, {"message": "Not Found"}

    def answer(self):
        server = self.server
        server.requests.append((time.time(), self.command, self.path))
        if self.headers["Authorization"] != f"Bearer {TOKEN}" or not self.headers["User-Agent"]:
            return self.reply(401, {"message": "Bad credentials"})
        path = urlsplit(self.path).path.removeprefix("/repos/lab/recipes/")
        if self.command == "GET":
            thread, kind = path.rsplit("/", 1)
            if kind == "statuses":
                return self.page(server.statuses.get(thread.removeprefix("commits/"), []))
            return self.page(server.comments.get(thread, []))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        waiting = server.mishaps["statuses" if "statuses" in path else "comments"]
        mishap = waiting.pop(0) if waiting else None
        if isinstance(mishap, tuple):
            return self.reply(mishap[0], {"message": "rate limit, or a fault"}, mishap[1])
        outcome = self.change(path, body)
        return None if mishap else self.reply(*outcome)

    do_GET = do_POST = do_PATCH = answer
