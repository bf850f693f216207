"""`guesskit pull` and `guesskit push`, which talk to Canvas or Moodle with the user's token."""
