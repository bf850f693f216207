# Why each reference solution is written as it is. solution("name") shows this under the code.
is_valid_code: >-
  The length is tested first, so `code[0]` is never tried on an empty string. A set drops repeats,
  so it keeps its full size only if all the digits differ. The first digit is compared with `"0"`
  in quotes: a character never equals a number.
all_codes: >-
  It tries every number that is short enough, and lets `is_valid_code` decide, so the rules stand in
  one place. Nested loops, one for each digit, would repeat those rules and fit only one length.
score_guess: >-
  `zip` walks along both codes together, so no index is needed. The `elif` matters: a digit in its
  place is also `in` the secret, and a second `if` would count it twice. This simple test is enough
  only because a code never repeats a digit.
format_score: >-
  A string times 0 is the empty string, so "no pluses" and "no match at all" need no `if`. When the
  ordinary case also covers the edge, there is less to get wrong.
guess_it_game: >-
  It is a `while` loop and not a `for`, because an invalid code must not use up a turn: the count
  goes up only in the valid branch. Choosing from `all_codes()` makes every secret valid and
  equally likely. A win leaves by `return`, so the last line is reached only by a loss.
score_pegs: >-
  Deciding which peg pairs with which is hard, and there is no need to. Each colour makes as many
  pairs as the side with fewer of it allows. Some of those pairs are black, and the rest must be
  white. `set(guess)` visits each colour once, however often it repeats.
score_pegs_examples: >-
  Wrong ways to score pegs mostly work until a colour repeats, so the examples repeat one in the
  guess, in the secret, and in both. The fourth catches a single pass that spends a peg on a white
  when a later place needs it for a black.
