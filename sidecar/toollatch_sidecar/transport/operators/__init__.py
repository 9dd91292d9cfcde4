"""The methods of OperatorService."""
