"""What a call computes on the host: the script that is replayed natively, and the numbers that it yields."""
