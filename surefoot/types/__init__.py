"""The data that a user declares, and that the graphs pass around: limits, policies, calls, verdicts, the report."""
