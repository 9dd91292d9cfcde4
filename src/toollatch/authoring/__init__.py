"""Tools for the people who write rules: scenarios, replay, diagrams and a JSON Schema."""
