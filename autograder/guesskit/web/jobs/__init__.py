"""Grade the course server's hand-ins: the jobs, their queue, and the workers that run them."""
