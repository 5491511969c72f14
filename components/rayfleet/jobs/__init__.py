"""Submits, follows, lists and cancels jobs on a live cluster, with a team member's rights."""
