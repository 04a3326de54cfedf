"""Decides, from the content of logs and from annotations, which things are the same."""
