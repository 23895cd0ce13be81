"""A recorded run, sent to a server again."""
