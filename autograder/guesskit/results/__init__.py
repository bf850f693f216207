"""The records that grading produces, and the reasons for which a score can be held."""
