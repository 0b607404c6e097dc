"""A real Prometheus on loopback, with the shipped configuration but for ports and haste."""

import contextlib
import json
import subprocess
import urllib.error
import urllib.parse

import yaml
from fleet import ROOT, eventually, fetch, free_port

MONITORING = ROOT / "deploy/monitoring"


@contextlib.contextmanager
def scraping(fleet, folder, workers=()):
    """Yields a function that answers an instant query, once each target has been scraped."""
    config = yaml.safe_load((MONITORING / "prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(MONITORING / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [fleet.url[7:-1]]
    config["scrape_configs"].append(
        {"job_name": "temper-workers", "static_configs": [{"targets": list(workers)}]}
    )
    (folder / "config.yaml").write_text(yaml.dump(config))
    address = f"127.0.0.1:{free_port()}"
    server = subprocess.Popen(
        ["prometheus", "--config.file=config.yaml", f"--web.listen-address={address}"],
        cwd=folder,
        stderr=subprocess.DEVNULL,
    )

    def ask(expression, **parameters):
        parameters = urllib.parse.urlencode({"query": expression, **parameters})
        return json.loads(fetch(f"http://{address}/api/v1/query?{parameters}"))["data"]["result"]

    def ready():
        fleet.temper("workers")  # Calls, for the latency panel.
        try:
            return len(ask("count_over_time(up[1m]) > 4 and up == 1")) == 1 + len(workers)
        except urllib.error.URLError:
            return False

    try:
        eventually(ready)
        yield ask
    finally:
        server.kill()
        server.wait()
