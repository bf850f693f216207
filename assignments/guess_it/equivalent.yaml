# Mutants of the reference that are right solutions too. `guesskit audit` names them.
- reason: A shorter text cannot have enough different digits, so the next line refuses it.
  mutants:
    - "is_valid_code: if len(code) != CODE_LENGTH or not code.isdecimal(): -> if len(code) > CODE_LENGTH or not code.isdecimal():"
- reason: Every digit but 0 sorts after "0".
  mutants:
    - "is_valid_code: return len(set(code)) == CODE_LENGTH and code[0] != '0' -> return len(set(code)) == CODE_LENGTH and code[0] > '0'"
- reason: The numbers that are added or left out are no codes.
  mutants:
    - "all_codes: for number in range(10 ** CODE_LENGTH): -> for number in list(range(10 ** CODE_LENGTH))[1:]:"
    - "all_codes: for number in range(10 ** CODE_LENGTH): -> for number in list(range(10 ** CODE_LENGTH))[:-1]:"
    - "all_codes: for number in range(10 ** CODE_LENGTH): -> for number in range(11 ** CODE_LENGTH):"
    - "all_codes: for number in range(10 ** CODE_LENGTH): -> for number in range(10 ** (CODE_LENGTH + 1)):"
- reason: The rules leave open whether a code with spaces round it is accepted.
  mutants:
    - "guess_it_game: guess = input('Your guess: ').strip() -> guess = input('Your guess: ')"
- reason: Scores, `==` and `min` are the same with their two sides exchanged.
  mutants:
    - "guess_it_game: plus, minus = score_guess(guess, secret) -> plus, minus = score_guess(secret, guess)"
    - "score_pegs: for guessed_colour, secret_colour in zip(guess, secret): -> for secret_colour, guessed_colour in zip(guess, secret):"
    - "score_pegs: for guessed_colour, secret_colour in zip(guess, secret): -> for guessed_colour, secret_colour in zip(secret, guess):"
    - "score_pegs: paired += min(guess.count(colour), secret.count(colour)) -> paired += min(secret.count(colour), guess.count(colour))"
