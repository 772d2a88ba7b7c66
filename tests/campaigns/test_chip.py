"""Where a chip's map is kept, and where it is shown. The chip is made up."""

import shlex
import shutil
from pathlib import Path

import pytest
import rig as rig_module


@pytest.fixture
def surveyed(rig, three_gpus, monkeypatch):
    """Installs a tuner whose worker answers every survey, and lists the GPUs surveyed."""
    built, prefix = Path(rig_module.TUNER).parents[1], rig.folder / "installed"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "libexec").mkdir()
    for part in [built / "share", *(built / "libexec").iterdir()]:
        if part.name != "tuner-worker":
            (prefix / part.relative_to(built)).symlink_to(part)
    monkeypatch.setattr(rig_module, "TUNER", shutil.copy(rig_module.TUNER, prefix / "bin"))
    monkeypatch.setenv("TUNER_CACHE", str(rig.folder / "cache"))

    sms = [{"id": sm, "atomic": [280], "l2": [230], "memory": [580]} for sm in range(2)]
    survey = {"version": 1, "gpu": "made up", "card": "0", "clusters": [], "line_offsets": [0]}
    answer, log = rig.write("survey.json", survey | {"sms": sms}), rig.folder / "surveyed"
    worker = prefix / "libexec/tuner-worker"
    worker.write_text(f"""#!/bin/sh
        [ "$1" = survey ] || exec {shlex.quote(str(built / "libexec/tuner-worker"))} "$@"
        echo "$CUDA_VISIBLE_DEVICES" >>{shlex.quote(str(log))}
        cp {shlex.quote(answer)} survey.json
    """)
    worker.chmod(0o755)
    return lambda: log.read_text().split()


def test_each_card_is_measured_once_unless_topology_asks(rig, surveyed):
    for out in ("first", "second"):
        rig.run(executor="local", out=out, status=3)
        assert surveyed() == ["3,1,7", "7"]
    assert rig.tuner("topology")["l2"]["near_cycles"] == 230
    assert surveyed() == ["3,1,7", "7", "3,1,7"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="this test needs chromium")
def test_a_campaign_keeps_the_map_and_its_page_draws_it(rig):
    places = [(0, 0), (0, 0), (1, 1), (None, 1)]
    sms = [{"id": sm, "group": group, "partition": half} for sm, (group, half) in enumerate(places)]
    latency = {"near_cycles": 280, "far_cycles": 480}
    chip = {"version": 1, "gpu": "<img src=x>", "card": "0", "sms": sms, "partition_mask": None}
    rig.set_worker(chip=chip | dict.fromkeys(("atomic", "l2", "memory"), latency))
    rig.run("--iterations", 0)
    shown = rig.page_in_a_browser()
    assert (shown.count('class="sm-group"'), shown.count('class="sm"')) == (3, 4)
    assert "Group unknown" in shown
    assert "280 near and 480 far" in shown
    assert "<img" not in shown
