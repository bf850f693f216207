"""This package runs in the same process as student code. `protocol.py` lists its messages."""
