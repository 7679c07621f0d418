"""Tells Gymnasium of our environment without importing it, which would slow every command.

wrapt has such a hook, but imports asyncio, which would take back half of the time saved.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

_GYMNASIUM = "gymnasium"


def register_environment() -> None:
    """Now, if Gymnasium is imported already, and otherwise as soon as it is."""
    if _GYMNASIUM in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _Finder())


def _register() -> None:
    import gymnasium

    gymnasium.register(
        "PhysicalAtari-v0", "robotroller.environment:PhysicalAtariEnv", nondeterministic=True
    )


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _GYMNASIUM:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _register()
