filter_candidates:
  - >-
    You do not know the secret, but you can pretend. If this candidate were the secret, what would
    the guess have scored?
  - >-
    This is `narrow` and `possible_arrangements` again, with `score_guess` giving the hint. Compare
    the whole pair with `score`. Collect the codes that fit, and remove nothing from `candidates`.
  - >-
    Start a new, empty list. For each candidate, score the guess against it, and append the
    candidate if the result equals the given score. Return the new list after the loop.

partition:
  - This is a tally, like the one of tea and coffee. Each candidate casts one vote. For what?
  - >-
    The keys are the pairs that `score_guess` returns, and the values are counts. The first time
    that a score turns up it is not yet a key, so use `.get` with 0 to fall back on.
  - >-
    Start with an empty dictionary. For each candidate, score the guess against it, look up that
    score's count so far, and store one more than that under the score. Return the dictionary
    after the loop.

random_guess:
  - How did your Guess-It game pick its secret from a list?
  - >-
    The `random` module has a function that picks one item from a list and leaves the list as it
    was. `random.shuffle` is not the one: it changes the list.
  - >-
    Give the candidates to `random.choice`, and return the code that it picks. Do not set a seed
    inside the function, or it will make the same choice every time.

expected_remaining:
  - Look at the table in part 4. Which of your functions already gives you the pile sizes?
  - >-
    The sizes are the `.values()` of the partition. A pile counts once for each secret in it, so
    it adds its size times its size. The average is over the candidates, not over the piles.
  - >-
    Partition the candidates by the guess. Start a total at zero, and add the square of each pile's
    size. After the loop, divide the total by the number of candidates, with `/`, and return that.

expected_remaining_examples:
  - >-
    When all the piles have the same size, the average pile, the biggest pile and the right answer
    are one and the same number. Make the piles unequal.
  - >-
    Choose a guess, and score it against every code in the pool. Codes that share no digit with the
    guess all land in one pile. Now you can pick candidates that make the piles you want.
  - >-
    Write one example with a big pile and a pile of one, whose answer is not a whole number. Let the
    guess be a candidate in one example, and not in another. Add one in which two candidates score
    the same pluses but different minuses. For each, square the sizes, add them up, and divide by
    the number of candidates.

best_guess:
  - >-
    This is the search for the longest river name, with another way to measure, and with smaller
    being better.
  - >-
    Loop over `codes`, and measure each one against `candidates`. Remember two things: the best
    code so far, and its `expected_remaining`. When one changes, the other must change too.
  - >-
    Make the first of `codes` the champion, and measure it. Then measure each code in turn. If its
    number is smaller than the champion's, remember both the code and the number. After the loop,
    return the code, not the number.

find_mistakes:
  - Now that you know the secret, you can work out what each guess should have scored.
  - >-
    `enumerate` gives you each turn with its index, and a turn unpacks into a guess and a score.
    Do not look the index up with `.index`: the same turn can be in the history twice.
  - >-
    Start with an empty list. For each turn, score its guess against the secret. If that differs
    from the score that was given, append the turn's index. Return the list after the loop, since
    there may be several mistakes.

solver_game:
  - >-
    Read `watch` in part 3. Your game does much the same, except that it does not know the secret,
    so each score has to come from the player.
  - >-
    The game needs to remember only the candidates. It can end in two ways: the score is
    {{ CODE_LENGTH }} pluses, or the list is empty. Put the asking in a helper that returns only
    when `parse_score` has given something other than `None`.
  - >-
    Start with all the codes. While some are left, pick one with `random_guess`, print its `Guess:`
    line and ask for the score until you get one. If it is all pluses, say so and return. Otherwise
    replace the candidates with the filtered list. After the loop, print that no code fits.

choose_guess:
  - >-
    Begin with a strategy that you know always finishes, and get it through the check. Then improve
    it, one change at a time.
  - >-
    Guessing a candidate always makes progress, and `best_guess` can tell you which one. Its work is
    the number of candidates times the number of codes that it tries, so keep that product small.
  - >-
    If many candidates are left, take a shortlist of a few dozen; otherwise take them all. Return
    the best guess on the shortlist. To go further, also find the best of some outsiders, and play
    it only if its `expected_remaining` is strictly smaller.
