"""``python -m fastal`` is the ``fastal`` command."""

from fastal._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
