"""Take a student's files, and describe the attempt and its public result to them."""
