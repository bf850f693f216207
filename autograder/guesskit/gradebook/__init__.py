"""Store what was handed in and what people decided, and work out the scores from it.

`storage` is the SQLite file, `people` works out who is who, and `scoring` gives each person's
scores. `adjustments` turns an instructor's requests into stored decisions, and `outdated` notices
scores that no longer fit the course.
"""
