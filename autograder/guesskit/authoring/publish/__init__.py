"""Package a course for students: as a zip, as Colab notebooks, or as a web site."""
