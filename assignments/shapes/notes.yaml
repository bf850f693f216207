# Why each reference solution is written as it is. solution("name") shows this under the code.
random_arrangement: >-
  Shuffling starts with each shape once, so no shape can repeat, and every order is equally likely.
  `list(SHAPES)` makes a copy first, because `shuffle` changes the list that it is given. It
  returns `None`, which is why it stands on a line of its own.
find_position: >-
  The loop runs over the positions, since a position is what it must return. `return` ends the
  search at the first match. There is no `else`: one shape that does not match says nothing about
  the rest. Lists have this built in, as `arrangement.index(shape)`.
parse_guess: >-
  First it tidies the text, and only then judges it, so every way of typing a guess takes the same
  path. Comparing the two sorted lists is three tests in one: it fails for an unknown shape, for a
  wrong length and for a repeat.
check_guess: >-
  All three marks follow from one number: how far a shape stands from its place in the secret.
  Looking at the neighbours with `position - 1` and `position + 1` would need special cases at both
  ends, where index -1 wraps round. A distance has no such trouble.
check_guess_examples: >-
  Moving one shape from end to end puts it as far from its place as it can be, which catches a
  function that lets the ends wrap round. It is done in both directions, for a function that looks
  only to one side. The swap gives a distance of exactly two, the nearest that is `wrong`.
apply_penalty: >-
  It tests before it subtracts, so the last warning is used up without costing a guess as well. It
  returns both counts and changes no variable outside itself, so it can be tested without a game.
shape_game: >-
  The rules live in the helpers, and the game only keeps the four pieces of state and talks to the
  player. Valid and invalid guesses meet the same `while` test, so running out of guesses by
  penalties needs no code of its own. The attempts are worked out from `guesses_remaining`: a second
  counter could get out of step with it.
possible_arrangements: >-
  This is `narrow` again, for another game: keep each candidate that would have given the same
  answer. Mind the order in `check_guess(guess, candidate)`. The candidate plays the secret, and
  the marks come in the guess's order, so swapping the two gives other marks.
