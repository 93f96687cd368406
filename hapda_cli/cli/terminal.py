"""The two consoles. Neither reads markup, and users' text reaches them through `printable`."""

from rich.console import Console

from hapda_cli.evaluate.escape import printable

__all__ = ["printable", "stderr", "stdout"]

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)
