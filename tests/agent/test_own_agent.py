import os
import re
from pathlib import Path

from tests.commands import result_of

ROOT = Path(__file__).parents[2]


def test_the_documented_agent_learns_under_the_documented_command(tmp_path):
    page = (ROOT / "docs/writing-an-agent.md").read_text()
    (tmp_path / "bandit.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    command = re.search(r"`(harness run .*?)`", page)[1].split()
    result = result_of(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert (result["agent"], result["steps"], result["updates"]) == ("bandit:Bandit", 1800, 90)
    resumed = result_of(
        *("harness", "resume", result["run"], "--steps", 1820),
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert resumed["updates"] == 91
