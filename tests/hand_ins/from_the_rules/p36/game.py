import random
import codes
import scoring


def play_guess_it(max_guesses=10, cheat=False):
    secret = random.choice(codes.all_codes())
    if cheat:
        print("psst", secret)
    turns = []
    while len(turns) < max_guesses:
        guess = input("Enter a code: ").strip()
        if codes.is_valid_code(guess):
            turns.append(guess)
            plus, minus = scoring.score_guess(guess, secret)
            print(f"{guess}  Score: {scoring.format_score(plus, minus)}")
            if plus == 4:
                print(f"You win! Number of guesses: {len(turns)}")
                return True
        else:
            print("Codes have four different digits and never start with zero.")
    print(f"You lose! Secret: {secret}")
    return False


if __name__ == "__main__":
    play_guess_it(max_guesses=10, cheat=False)
