"""Rebuild the embedded federation from pinned packages; see docs/embedded-data.md."""
