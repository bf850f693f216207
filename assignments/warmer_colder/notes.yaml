# Why each reference solution is written as it is. solution("name") shows this under the code.
get_hint: >-
  The two distances get names, so each comparison reads like the rule itself. `abs` makes the side
  of the secret irrelevant, which saves a case for "above" and one for "below". No `else` is
  needed: a `return` ends the call, so the last line is reached only by a tie.
get_hint_examples: >-
  Each example is there to catch a different mistake, and its comment says which case it covers.
  The two that jump over the secret matter most: a function that forgets `abs`, or that only looks
  at the direction of the move, can be right by luck while both guesses lie on one side.
is_valid_guess: >-
  A comparison is already `True` or `False`, so it can be returned as it is, with no `if`. The
  chained `<=` includes both ends, and the constants keep it right if the range ever changes.
number_guessing_game: >-
  `ask_for_guess` deals with every bad entry, so the game only ever sees a valid guess. One list
  then does three jobs: its length counts the attempts, `[-2]` is the previous guess, and it knows
  the repeats. With no separate counter, nothing can get out of step. A win leaves by `return`, so
  the line after the loop is reached only by a loss.
narrow: >-
  It holds no arithmetic of its own. It pretends that each candidate is the secret, and asks
  `get_hint`, so it cannot disagree with the game. It builds a new list, because removing items
  from the list that a loop is visiting makes the loop skip some.
