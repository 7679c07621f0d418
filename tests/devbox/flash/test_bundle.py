"""With real pip, but no index. tests/pi installs a bundle of real wheels."""

import os
import tarfile
import zipfile
from importlib.metadata import version

from devbox.flash.bundle import LIBRARIES
from tests.commands import complaint_of, run


def offline(wheels):
    settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    return {name: value for name, value in os.environ.items() if name[:4] != "PIP_"} | settings


def add_wheel(folder, name, release, tag):
    stem = f"{name.replace('-', '_')}-{release}"
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    return f"{stem}-{tag}.whl"


def test_a_bundle_has_this_machines_versions_for_the_pi_and_only_the_devbox(tmp_path):
    arm, wanted = "cp313-cp313-manylinux_2_28_aarch64", set()
    for name in ("pip", *LIBRARIES):
        wanted.add(add_wheel(tmp_path, name, version(name), arm))
        add_wheel(tmp_path, name, version(name), "cp311-cp311-manylinux_2_28_x86_64")
    add_wheel(tmp_path, "ale-py", "99", arm)
    made = run("devbox", "bundle", tmp_path / "up date", env=offline(tmp_path))
    assert made.stdout.endswith("sudo sh 'up date/install.sh'\n")
    assert {path.name for path in (tmp_path / "up date/wheels").iterdir()} == wanted
    with tarfile.open(tmp_path / "up date/devbox.tar") as archive:
        assert "devbox/screen/ledger.py" in archive.getnames()
        assert all(name.startswith("devbox/") and name[-3:] == ".py" for name in archive.getnames())
    assert "already there" in complaint_of("devbox", "bundle", tmp_path / "up date")


def test_without_the_wheels_there_is_no_bundle(tmp_path):
    assert "network" in complaint_of("devbox", "bundle", tmp_path / "new", env=offline(tmp_path))
    assert not (tmp_path / "new").exists()
