import re
import shutil
import subprocess
import sys
from pathlib import Path

from server.api import messages

ROOT = Path(__file__).parents[2]
FRONTEND = ROOT / "experiment_frontend"


def test_a_broken_source_fails_the_build_and_leaves_the_last_good_task(tmp_path):
    built = shutil.ignore_patterns("node_modules", ".jspsych-builder")
    frontend = shutil.copytree(FRONTEND, tmp_path / "experiment_frontend", ignore=built)
    task = shutil.copytree(ROOT / "server/static/task", tmp_path / "server/static/task")
    script = shutil.copy(ROOT / "hatch_build.py", tmp_path)
    (frontend / "node_modules").symlink_to(FRONTEND / "node_modules")
    shutil.copytree(task, frontend / ".jspsych-builder")  # stale output
    (frontend / "src" / "visit.ts").write_text("export function visit( {")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode != 0 and "did not build" in done.stderr
    assert "visit.ts" in done.stdout + done.stderr
    assert (task / "js/app.js").exists()


def test_the_browser_and_the_server_agree_on_every_field():
    source = (FRONTEND / "src" / "messages.ts").read_text()
    interfaces = re.findall(r"interface (\w+) \{(.*?)\}", source, re.DOTALL)
    assert len(interfaces) > 10
    for name, body in interfaces:
        assert set(re.findall(r"(\w+):", body)) == set(getattr(messages, name).model_fields), name
