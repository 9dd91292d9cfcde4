"""What operators read of the record and change in it, in steps that leave room for agents."""
