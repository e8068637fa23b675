"""Runs a function on stand-ins for all that it can reach, which record what it reads and writes."""
