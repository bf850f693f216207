"""What runs beside student code: loading, calls, the keyboard and chance."""
