"""The guard on macOS, which is the system's own sandbox, Seatbelt."""
