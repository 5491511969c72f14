"""The output of `check`, `plan` and `diff`, in each format."""
