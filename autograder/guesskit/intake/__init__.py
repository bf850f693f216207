"""Turn files into hand-ins: tell whose each file is, what code it holds, and for which stage."""
