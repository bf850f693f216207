"""Files for other programs: scores as JSON and CSV, LMS uploads, and feedback to return."""
