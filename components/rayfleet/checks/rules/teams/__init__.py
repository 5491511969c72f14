"""The checks of a team's admission policy, run before the deploy."""
