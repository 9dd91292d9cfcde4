"""What Query, Admit and Record do."""
