"""What a check is given: the student's names, the reference's, and the ways to try them."""
