"""Hide this optional package from the tests, and from nbgrader and Jupyter when they start them.

`jsonschema` imports it if it can, which takes seconds. See `guesskit._util.imports`.
"""

raise ImportError("the tests do without rfc3987_syntax")
