"""The agent for OpenAI-compatible endpoints."""
