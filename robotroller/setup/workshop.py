"""Where a rig is set up or calibrated: its file, its devices and whoever lends a hand."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from devbox.errors import UserError
from devbox.rig_files import DEFAULT_NAME, PRACTICE, configured_rig_name, is_practice, rig_path
from robotroller.config import VIRTUAL, load_rig, virtual_label
from robotroller.rig_choice import file_of, practice_body_of
from robotroller.setup.person import Person, Terminal
from robotroller.virtual.body import body_source, load_body


@dataclass(frozen=True)
class Workshop:
    path: Path
    person: Person
    devices: Path
    body: str | None = None
    """The name or file of a virtual rig's body."""
    kept: bool = True
    """Whether the file outlasts the workshop."""

    @property
    def facts(self) -> dict[str, object]:
        file = str(self.path) if self.kept else None
        return {"rig": self.path.stem, "virtual": self.body is not None, "file": file}

    @property
    def outcome(self) -> str:
        if self.body is None:
            return f"the rig in {self.path}."
        label = virtual_label(self.path.stem, Path(self.body).stem)
        if self.kept:
            return f"{label}, in {self.path}."
        return f"{label}. Nothing is saved; with `--rig {PRACTICE}`, it would be."

    def command(self, name: str) -> str:
        """What to type to run a subcommand on this rig."""
        rig = self.path.stem if rig_path(self.path.stem) == self.path else str(self.path)
        option = "" if rig == DEFAULT_NAME else f" --rig {shlex.quote(rig)}"
        return f"`robotroller {name}{option}`"


@contextmanager
def open_workshop(
    rig: str | None, body: str | None, *, factory_fresh: bool = False, real_devices: bool = False
) -> Iterator[Workshop]:
    """Unlike other commands, these take a rig that is not there yet to be a real one.

    `real_devices` says that some were named, which a virtual rig's hand must never touch.
    """
    rig = rig or configured_rig_name() or DEFAULT_NAME
    path = None if rig == VIRTUAL else file_of(rig, body)
    if path and not is_practice(path):
        if path.suffix != ".toml" and not path.exists():
            raise UserError(f"--rig takes a one-word name or a .toml file, and {rig!r} is neither.")
        from robotroller.camera.discovery import DEVICES

        yield Workshop(path, Terminal(), DEVICES)
        return
    if real_devices:
        raise UserError(f"--port, --camera and --from-paper name real devices, and {rig} has none.")
    config = load_rig(path) if path and path.exists() else None
    built = practice_body_of(config, body) if config else load_body(body)
    if not built.model_fields_set & {"servos", "camera", "calibration"}:
        raise UserError(f"The body {built.name} has only delays, so only `sim` can use it.")
    source = body_source(config.practice_body if config else body)
    from robotroller.virtual import workshop as virtual  # Hardware has no need of it.

    with (
        virtual.practice_workshop(path, built, source)
        if path
        else virtual.virtual_workshop(built, factory_fresh=factory_fresh)
    ) as workshop:
        yield workshop
