"""The ``fastal`` command. Nothing heavy is imported until a command runs."""

from fastal._cli._main import main
