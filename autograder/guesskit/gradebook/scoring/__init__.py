"""Work out scores from the stored records and the course.

`scores` joins the steps in this order: `submissions`, `which_copy_counts`, `decisions`, `holds`,
`deadlines` and `lateness`. `term_total` adds the scores up, and `reported` notices when one
changes.
"""
