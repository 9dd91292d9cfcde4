"""`Latch`, and the conversations and guards that it shares with the clients."""
