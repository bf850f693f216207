def read_int(prompt):
    while True:
        try:
            return int(input(prompt))
        except ValueError:
            print("Whole numbers only")


def is_valid_guess(guess, guessed_numbers):
    if guess in guessed_numbers:
        return False
    return guess >= 1 and guess <= 100


def get_hint(guess, previous_guess, secret_number):
    change = abs(guess - secret_number) - abs(previous_guess - secret_number)
    if change < 0:
        return "Warmer"
    if change > 0:
        return "Colder"
    return "Same Distance"
