"""Turns a function and its arguments into a native call."""
