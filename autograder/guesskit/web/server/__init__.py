"""The course server adds students' pages, handing in and a live view to the marking app."""
