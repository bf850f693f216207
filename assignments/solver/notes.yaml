# Why each reference solution is written as it is. solution("name") shows this under the code.
filter_candidates: >-
  This is the loop of `narrow`, as a comprehension: keep each code that would have given this
  score. It never reasons about what a plus or a minus means. `score_guess` knows that already.
partition: >-
  Each candidate is scored once. Calling `filter_candidates` for each possible score would score
  them all again every time. `counts.get(score, 0)` covers the first time that a score turns up,
  and a score can be a key because it is a tuple.
random_guess: >-
  `random.choice` does it all, with no index to get wrong by one. It is still worth a function: a
  strategy is then a value that you can pass to other code, and swap for a better one.
expected_remaining: >-
  Each size counts twice. A class of that size is what you are left with, and it is also how many
  of the secrets put you there. Hence `size * size`, over the number of candidates. A plain average
  of the sizes would forget that you land in a big class more often.
expected_remaining_examples: >-
  If all the classes have one size, the plain average, the largest class and the right formula all
  agree. So the first example has classes of 1 and 3, where they differ. The second is the edge
  at which a guess splits nothing. Both are small enough to work out on paper.
best_guess: >-
  It keeps a champion and its score, so the champion is not measured again in each round. It starts
  from a real code, not from a made-up large number. The loop is over `codes`, not `candidates`: a
  code that cannot win may still split the rest best. `min`, with a `key`, does the same in one line.
find_mistakes: >-
  Once the secret is known, each turn can be scored again on its own. `enumerate` supplies the
  index. `history.index(turn)` would be wrong when a turn occurs twice, as it finds only the first.
solver_game: >-
  The list of candidates is the solver's whole memory. Each wrong guess rules out at least itself,
  so the loop must end. If the list runs empty, no code fits the scores, and that is how the game
  notices a slip without looking for one. `ask_for_score` keeps mistyped entries out of the loop.
choose_guess: >-
  This is one trade between time and quality, not the best strategy there is. It looks ahead at no
  more than 50 candidates, spread through the list, and at all of them once few are left. The `+ 1`
  keeps the step from being 0. Trying codes that are already ruled out can do better.
