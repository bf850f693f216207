# Mutants of the reference that are right solutions too. `guesskit audit` names them.
- reason: A score is the same with the guess and the secret exchanged.
  mutants:
    - "filter_candidates: return [code for code in candidates if score_guess(guess, code) == score] -> return [code for code in candidates if score_guess(code, guess) == score]"
    - "partition: score = score_guess(guess, code) -> score = score_guess(code, guess)"
    - "find_mistakes: if score_guess(guess, secret) != score: -> if score_guess(secret, guess) != score:"
- reason: Every code is still tried. Only ties change, and any best code is right.
  mutants:
    - "best_guess: best_code = codes[0] -> best_code = codes[-1]"
    - "best_guess: for code in codes: -> for code in list(codes)[1:]:"
    - "best_guess: if remaining < least: -> if remaining <= least:"
- reason: It is another strategy that always guesses a candidate, and any such strategy is right.
  mutants:
    - "choose_guess: step = len(candidates) // 50 + 1 -> step = len(candidates) % 50 + 1"
    - "choose_guess: step = len(candidates) // 50 + 1 -> step = len(candidates) * 50 + 1"
    - "choose_guess: step = len(candidates) // 50 + 1 -> step = len(candidates) // 51 + 1"
    - "choose_guess: step = len(candidates) // 50 + 1 -> step = len(candidates) // 49 + 1"
    - "choose_guess: step = len(candidates) // 50 + 1 -> step = len(candidates) // 50 + 2"
    - "choose_guess: return best_guess(candidates, candidates[::step]) -> return best_guess(candidates[::step], candidates)"
