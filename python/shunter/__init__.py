"""The Python side of shunter. Jobs need nothing from it: they use Google's own clients."""

__version__ = "0.1.0"
