"""Score a guess. Each game has its own module, so that a release can leave it out.

Student code can reach these modules through the solver stage's given functions, and they run in a
browser. So they hold no strategy, and import only light parts of the standard library.

In each module, `EXERCISES` lists the exercises that each function would answer. The grader holds
such an exercise for a person to decide if it calls or copies the function.
"""
