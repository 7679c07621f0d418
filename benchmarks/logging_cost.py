"""What the journal, checkpoints and MongoDB add to frame-to-command time on the virtual rig.

python -m benchmarks.logging_cost [ROUNDS]

The conditions take turns, a minute each, so that whatever else the machine does falls on all alike.
Each minute has one checkpoint. `nimble` learns as usual, but always explores, since latency is
sampled when the action changes.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from harness.bench.mongo_server import Relay, running_mongod
from harness.store.folder import RunFolder
from harness.store.header import read_notes
from harness.tally import Latencies

_RUN = "run --game Pong --rig virtual --minutes 1 --set exploration=1 --json"
_BASELINE = "nothing logged"
_WITHOUT_LOGGING = """
from harness import checkpointer, cli, recorder
checkpointer.Checkpointer.save_if_due = recorder.Recorder.record = lambda *_, **__: None
cli.main()
"""
_SLOW_SECONDS = 0.1


def latencies_of(mongo: str, *, logs: bool) -> Latencies:
    program = ["-m", "harness"] if logs else ["-c", _WITHOUT_LOGGING]
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, *program, *_RUN.split(), "--mongo", mongo, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        with RunFolder(Path(out)).checkpoint.open("rb") as file:
            counts = read_notes(file)["recorder"]["tally"]["latencies"]
    latencies = Latencies()
    latencies.counts += counts
    return latencies


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    pooled, each = defaultdict[str, Latencies](Latencies), defaultdict(list)
    with running_mongod() as port, closing(Relay(port)) as slow, closing(Relay(port)) as down:
        slow.delay_seconds, down.bytes_left = _SLOW_SECONDS, 0
        ports = {"MongoDB up": port, "MongoDB slow": slow.port, "MongoDB down": down.port}
        conditions = [(_BASELINE, "none")]
        conditions += ((name, f"mongodb://127.0.0.1:{port}") for name, port in ports.items())
        for turn in range(rounds):
            first = turn % len(conditions)
            for name, mongo in conditions[first:] + conditions[:first]:
                latencies = latencies_of(mongo, logs=name != _BASELINE)
                pooled[name].counts += latencies.counts
                each[name].append(latencies.summary()["p99"])
                print(name, latencies.summary(), file=sys.stderr)
    print("Frame to command in ms, on the virtual rig")
    baseline = pooled[_BASELINE].summary()["p99"] or 0
    for name, latencies in pooled.items():
        p50, p99, count = (value or 0 for value in latencies.summary().values())
        print(
            f"{name:<15} p50 {p50:5.2f}  p99 {p99:6.2f} ({p99 / baseline - 1:+4.0%})  "
            f"of {count:,}; each minute's p99: {each[name]}"
        )


if __name__ == "__main__":
    main()
