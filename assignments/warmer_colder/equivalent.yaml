# Mutants of the reference that are right solutions too. `guesskit audit` names them.
- reason: The rules leave open whether a number with spaces round it is accepted.
  mutants:
    - "ask_for_guess: text = input('Your guess: ').strip() -> text = input('Your guess: ')"
