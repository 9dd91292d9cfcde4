"""One function for each kind of rule that can refuse a call."""
