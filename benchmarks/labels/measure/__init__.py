"""Audits and searches."""
