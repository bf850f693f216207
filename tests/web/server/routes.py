"""List the course server's routes from its `url_map`, so that a new route is tested by itself."""

from itertools import product

from werkzeug.routing import IntegerConverter

from guesskit.web.marking.snapshot import anonymous_id

# Anybody may use these routes. None of them may give away anything of the class.
OPEN = {
    "lti.keys",
    "lti.launch",
    "lti.login",
    "shared.style",
    "shared.steps",
    "student_open.static",
    "student_open.sign_out",
}
OWNER = anonymous_id("s1")
# These are real values for the routes' arguments. They name the student s1 and their things.
ARGUMENTS = {
    "name": ["sums"],
    "assignment": ["sums"],
    "stage": ["sums"],
    "exercise": ["total"],
    "number": [1],
    "index": [0],
    "cell": [1],
    "student_id": [OWNER],
    "one": [OWNER],
    "other": [anonymous_id("s3")],
    "action": ["undo"],
    "filename": ["icon.svg"],
}


def audience(rule):
    """Say whom a route is for. This goes by its address, and not by how the app guards it."""
    if rule.endpoint in OPEN:
        return "anybody"
    return {"student": "pages", "api": "api"}.get(rule.rule.split("/")[1], "markers")


def addresses(rule, **more):
    """Return a route's addresses. An argument with a new name gets every value that fits it."""
    known, names = ARGUMENTS | more, sorted(rule.arguments)

    def values(name):
        converter = rule._converters[name]
        kind = int if isinstance(converter, IntegerConverter) else str
        every = {value for own in known.values() for value in own if isinstance(value, kind)}
        return sorted(getattr(converter, "items", ())) or known.get(name) or sorted(every)

    return [
        rule.build(dict(zip(names, one, strict=True)))[1] for one in product(*map(values, names))
    ]
