"""LTI 1.3: sign-in from an LMS, its class list, and the scores that go back to it."""
