get_hint:
  - >-
    The hint depends on two distances. What are they, and does it matter on which side of the
    secret a guess lies?
  - >-
    Work out how far each of the two guesses is from the secret, and keep each distance in a
    variable. `abs` makes a difference into a distance. Comparing the two has three outcomes.
  - >-
    Find the new guess's distance from the secret, then the previous guess's. If the new distance
    is the smaller, return "Warmer". If it is the larger, return "Colder". Otherwise return
    "Same Distance". Return the words; do not print them.

get_hint_examples:
  - >-
    Think of the ways in which you might have got `get_hint` wrong. For each one, which numbers
    would have given it away?
  - >-
    Draw a number line from {{ LOWEST }} to {{ LOWEST + 19 }} and mark a secret near the middle. The
    two guesses can both be below it, both above it, or one on each side. There are also three
    hints. Which of these do your examples leave out?
  - >-
    Return one list that holds several small lists: guess, previous guess, secret, hint. Include one
    with both guesses below the secret, one with both above, one that jumps over the secret and
    lands closer, one that jumps over and lands further away, and a tie. Add one in which the two
    distances differ by only one.

is_valid_guess:
  - >-
    A guess has to pass two separate tests. Say each one as a question with a yes-or-no answer.
  - >-
    One test compares the guess with `LOWEST` and `HIGHEST`, which are both allowed. The other looks
    for it in the list: see `in` and `not in` in part 3. Does a guess need to pass both, or just one?
  - >-
    If the guess is below {{ LOWEST }} or above {{ HIGHEST }}, the answer is False. If it is already
    in the list, the answer is False. Otherwise it is True. Return that answer without quotes, and
    do not append anything to the list.

number_guessing_game:
  - >-
    Take the lesson's steps one at a time, and check after each. What must the game remember from
    one turn to the next? One list can tell you the repeats, the previous guess and the attempts used.
  - >-
    Use two loops, in two functions. The helper's loop asks until an entry is made of digits and
    passes `is_valid_guess`; test for digits before you call `int`. The game's loop runs once for
    each valid guess. Only valid guesses go into the list, so its length is the number of attempts.
  - >-
    Inside the function, draw the secret and start an empty list. While the list holds fewer than
    {{ MAX_ATTEMPTS }} guesses, get a valid guess from your helper and append it. If it is the
    secret, print the list's length and return. Otherwise, if the list holds at least two guesses,
    print `Hint:` and what `get_hint` says about this guess and the last but one. After the loop,
    print the secret.

narrow:
  - >-
    Take just one candidate, and pretend that it is the secret. How could you tell whether it fits
    the hint that was given?
  - >-
    `get_hint` takes a secret as its third argument, and it need not be the real one. Give it each
    candidate in turn. The rest is the pattern of `words_of_length`.
  - >-
    Start an empty list. For each candidate, ask `get_hint` about the guess and the previous guess,
    with the candidate as the secret. If its answer equals the hint that you were given, append the
    candidate. Return the new list after the loop has finished.
