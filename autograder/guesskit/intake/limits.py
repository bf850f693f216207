"""Limits on what is handed in. A file that is past one is refused, and the rest are graded."""

MB = 1024 * 1024

FILE_BYTES = 100 * MB  # one file, saved output included
CODE_CHARACTERS = 1_000_000  # the code in one file
CELLS = 10_000  # in one notebook
UNPACKED_BYTES = 500 * MB  # what is read out of one handed-in zip, and the zips inside it
NESTING = 3  # zips inside each other, not counting the class's download
ZIP_ENTRIES = 100_000  # in one handed-in zip, clutter included
FILES = 1_000  # in one handed-in zip or one student's folder, not counting clutter
COPIES = 20  # differing copies of one stage that are graded for one student
COMPANION_BYTES, COMPANION_FILES = 16 * MB, 500  # the files put beside a program when it runs
PDF_SECONDS = 60
