from fleet import eventually


def test_local_jobs_hold_a_whole_campaign_and_its_final(fleet):
    launcher = {"scheduler": "local", "max_jobs": 2, "delay": "1s", "idle": "2s"}
    fleet.start("--launcher", fleet.write("launcher.json", launcher))
    fleet.open(options={"panel_items": 10}, finalists=1, sealed_runs=3)
    fleet.submit(lr=1e-3, steps=5)
    assert fleet.temper("campaign", "close", "--wait")["verdicts"][0]["leader"] == 1
    eventually(lambda: not fleet.temper("workers")["workers"])
    eventually(lambda: not list(fleet.home.glob("jobs/*")))
    launches = fleet.temper("launches")["launches"]
    assert [job["kind"] for job in launches].count("one_run") == 6
    assert {job["state"] for job in launches} == {"ended"}
