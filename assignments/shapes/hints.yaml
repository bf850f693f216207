random_arrangement:
  - >-
    Think of cards, not dice. If you start with one of each shape and change only their order,
    nothing can repeat.
  - >-
    `random.shuffle` does the mixing, but remember its two surprises: it changes the list that you
    give it, and it returns `None`. Which list can you afford to change?
  - >-
    Inside the function, make a copy of `SHAPES` and give it a name. Shuffle the copy on a line of its
    own, without storing what `shuffle` returns. Then return the copy.

find_position:
  - >-
    The answer is an index, not a shape. Which kind of loop tells you where you are in a list?
  - >-
    Loop over the indexes, as the `tour` example does, and look at the item at each one. A match ends
    the search. What should happen at an item that does not match?
  - >-
    For each index of the arrangement, starting from 0, compare the item there with the shape. If they
    are equal, return that index. If not, do nothing, so that the loop goes on to the next one.

parse_guess:
  - >-
    There are two jobs here: tidy the text, then judge it. Do the first alone, and print the result
    for `{{ SHAPES | join(", ") | upper }}`.
  - >-
    Tidy with `lower` and `replace`, keeping what they return, and take the string apart with `list`.
    A valid guess has the same letters as `SHAPES` in any order, just as "silent" has those of "listen".
  - >-
    Make the text lower case, remove its commas, remove its spaces, and turn it into a list. Compare a
    sorted version of that list with a sorted version of `SHAPES`. If they differ, return `None`.
    Otherwise return the list in the order in which it was typed, not the sorted one.

check_guess:
  - >-
    Think about one shape of the guess. Which two indexes decide its mark?
  - >-
    Loop over the indexes of the guess. `find_position` tells you where that shape stands in the secret.
    The mark depends only on the distance between the two indexes, whichever is the bigger.
  - >-
    Start an empty list. For each index of the guess, take the shape there, find its position in the
    secret, and work out the distance between the two with `abs`. Append "correct" for a distance of 0,
    "adjacent" for 1 and "wrong" for anything more. Return the list after the loop.

check_guess_examples:
  - >-
    Most wrong versions get `correct` right. It is the border between `adjacent` and `wrong` that they
    miss. What could someone misunderstand there?
  - >-
    A wrong version may look to one side only, treat the two ends as neighbours, call two places off
    adjacent, or list the marks in the secret's order. Make sure that each would fail on some example.
  - >-
    Keep `{{ SHAPES | join(" ") }}` as the secret. For one guess, move its first shape to the end. For
    another, move its last shape to the front. For a third, swap two shapes that are two places apart.
    Work out the marks on paper, and return a list of the three examples: guess, secret, marks.

apply_penalty:
  - >-
    An invalid guess costs exactly one thing, never two. What decides which?
  - >-
    Look at the warnings before you take anything off. There are two cases: some are left, or none
    is. In both cases the caller needs both counts back.
  - >-
    If there is at least one warning, return one warning fewer and the same number of guesses.
    Otherwise return the warnings as they are and one guess fewer. Put the warnings first, with a
    comma between the two values.

shape_game:
  - >-
    Take the lesson's steps one at a time, with the trace in. Which of the four pieces of state is the
    first to differ from what you expect?
  - >-
    One loop is enough, and it runs while guesses remain. Each round reads one entry, then takes one of
    two paths: invalid or valid. Only the valid path takes a guess off by itself. The invalid path
    leaves that to `apply_penalty`, and must store both values that come back.
  - >-
    Ask for the name and greet the player. Draw the secret, and start at {{ MAX_GUESSES }} for the
    guesses and {{ MAX_WARNINGS }} for the warnings. While guesses remain, read an entry and parse it.
    If that gives `None`, replace both counts with what `apply_penalty` returns. Otherwise take one
    guess off and print `Marks:` with the joined marks; then, if the guess equals the secret, print the
    secret and the number of guesses used up, and return. After the loop, print the secret.

possible_arrangements:
  - >-
    Look at your `narrow` from the last lesson. What plays the part of `get_hint` here?
  - >-
    Pretend that each candidate is the secret, and mark the guess against it. Mind the order of the
    arguments: the guess stays the guess. `==` compares two whole lists of marks at once.
  - >-
    Start an empty list. For each candidate, call `check_guess` with the guess first and the candidate
    as the secret. If the result equals the marks that you were given, append the candidate. Return
    the new list after the loop. (If your `check_guess` reads globals, set them before each call.)
