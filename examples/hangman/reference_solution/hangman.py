import random

LIVES = 6


def load_words(path):
    """Return the file's words as a list, in lower case, without its blank lines."""
    with open(path) as file:
        return [line.strip().lower() for line in file if line.strip()]


def masked(word, guessed):
    """Return the word with _ for each letter that is not guessed, and a space between letters."""
    return " ".join(letter if letter in guessed else "_" for letter in word)


def hangman():
    """Play one game."""
    word, guessed = random.choice(load_words("words.txt")), set()
    while len(guessed - set(word)) < LIVES:
        print(masked(word, guessed))
        guessed.add(input("Letter: ").lower())
        if guessed >= set(word):
            print("You win!")
            return
    print(f"You lose. The word was {word}.")
