"""A project that is held open for the page.

``Desk`` answers the browsers, and never waits for a model. A ``Chooser`` thread keeps a
few rows ready for each of them, and a ``Gauge`` thread measures the work.
"""
