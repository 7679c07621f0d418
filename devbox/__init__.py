"""The console: emulator, screen protocol, display and its HTTP API."""

__version__ = "0.1.0"  # Here, since a Pi has this package alone, and no metadata.
