"""Agents, behind one small Protocol."""
