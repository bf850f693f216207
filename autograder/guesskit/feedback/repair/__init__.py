"""Find the smallest change that makes a failing exercise pass. Start reading at find.py."""
