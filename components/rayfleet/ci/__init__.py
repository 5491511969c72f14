"""The workflows' calls to GitHub's API.

This code runs with a write token, so it imports no third-party package.
"""
