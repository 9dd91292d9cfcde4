"""What happened in a conversation, and its stored form."""
