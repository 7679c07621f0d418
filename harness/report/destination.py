"""Where a report goes. A mistake in that is refused before any run is read."""

from pathlib import Path

from devbox.errors import UserError

OPENING = '<!doctype html>\n<html lang="en" data-made-by="harness report">'

_PAGE_SUFFIXES = (".html", ".htm")
_OTHER_SUFFIXES = (".csv", ".pdf", ".png", ".svg")


def page_path_for(out: Path) -> Path:
    """`out` itself, if it is to be the page alone."""
    if out.suffix.lower() in _OTHER_SUFFIXES:
        raise UserError(
            f"A report cannot be one {out.suffix} file. Give --out an .html file, or a folder, "
            "which also gets each plot as a PNG and the figures as CSV."
        )
    path = out if out.suffix.lower() in _PAGE_SUFFIXES else out / "report.html"
    is_free = not out.exists() or (out != path and out.is_dir() and not any(out.iterdir()))
    if not (is_free or _is_a_report(path)):
        raise UserError(f"{out} holds something other than a report. Give --out a new place.")
    return path


def _is_a_report(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(OPENING.encode())
