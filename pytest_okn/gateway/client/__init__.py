"""The client of the MCP server under test."""
