"""Benchmark LLM agents on knowledge graphs with pytest."""

__version__ = "0.1.0"
