import random

def get_hint(guess, previous_guess, secret_number):
	dist = abs(guess - secret_number)
	prev_dist = abs(previous_guess - secret_number)
	hint = "Same Distance"
	if dist < prev_dist:
		hint = "Warmer"
	if dist > prev_dist:
		hint = "Colder"
	return hint

def is_valid_guess(guess, guessed_numbers):
	return guess in range(1, 101) and guessed_numbers.count(guess) == 0

def play_game():
	secret = random.randint(1, 100)
	nums = []
	attempts = 0
	while attempts < 7:
		try:
			guess = int(input("Enter guess: "))
		except ValueError:
			print("Must be an integer")
			continue
		attempts += 1
		if not is_valid_guess(guess, nums):
			print("Must be new and in range")
			continue
		if guess == secret:
			print("You guessed it in", attempts, "attempts!")
			return
		if nums != []:
			print("Hint:", get_hint(guess, nums[-1], secret))
		nums.append(guess)
	print("You didn't get it. The number was", secret)

# tests
print(get_hint(50, 20, 60))
print(is_valid_guess(101, []))

if __name__ == '__main__':
	play_game()
