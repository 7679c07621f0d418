"""What the person has settled before set-up begins."""

import re
from dataclasses import dataclass
from pathlib import Path

from devbox.errors import UserError
from robotroller.config import MONGO_URI_PATTERN
from robotroller.setup.paper_config import read_paper_config

NOT_A_MONGO_URI = "A MongoDB address starts with mongodb:// or mongodb+srv:// and has no spaces."


@dataclass(frozen=True, kw_only=True)
class Given:
    """Checked as it is made, so that a mistake shows at once."""

    port: Path | None = None
    camera: Path | None = None
    paper_config: Path | None = None
    mongo_uri: str | None = None

    def __post_init__(self) -> None:
        if self.mongo_uri is not None and not re.fullmatch(MONGO_URI_PATTERN, self.mongo_uri):
            raise UserError(NOT_A_MONGO_URI)
        if self.paper_config:
            read_paper_config(self.paper_config)

    @property
    def names_devices(self) -> bool:
        return any((self.port, self.camera, self.paper_config))
