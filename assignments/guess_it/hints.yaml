is_valid_code:
  - >-
    A string can fail to be a code in four different ways. Find them in the table of examples,
    and deal with one at a time.
  - >-
    `len` tests the length, and `.isdecimal()` tests for digits. A string with a repeat is longer
    than its `set`. The first character is a string, so compare it with `"0"`, not `0`.
  - >-
    Test the length first, and return False unless it is {{ CODE_LENGTH }}: after that it is safe
    to look at the first character. Return False if the string is not all digits, if it starts
    with a zero, or if its set is shorter than it is. If it got past all four tests, return True.

all_codes:
  - >-
    Every code is a whole number, written as a string. You already have a function that tells
    the codes from the other numbers.
  - >-
    Generate and filter. Every number of {{ CODE_LENGTH }} digits is below 10 to the power of
    `CODE_LENGTH`. `is_valid_code` expects a string, and the list must hold strings too.
  - >-
    Start with an empty list. Loop over all the numbers below that limit. Turn each into a string,
    and append the string if it is a valid code. Return the list after the loop has finished.

score_guess:
  - >-
    Score a guess on paper, one digit at a time. Which two questions do you ask about each digit,
    and which comes first?
  - >-
    Keep two counters. `zip` gives you each guessed digit with the secret's digit at the same
    place. A digit can earn a minus only if it did not earn a plus, which is a job for `elif`.
  - >-
    Start both counters at zero. For each pair of digits: if they are equal, count a plus;
    otherwise, if the guessed digit is anywhere in the secret, count a minus. After the loop,
    return both counters, pluses first.

format_score:
  - The result has two parts, a run of pluses and a run of minuses. Either may be empty.
  - >-
    `*` repeats a string, and `+` joins two strings. Repeating zero times gives the empty string,
    so you need no `if` and no loop.
  - >-
    Repeat a plus sign `plus` times and a minus sign `minus` times. Join the two in that order,
    and return the result. Do not print it.

guess_it_game:
  - >-
    Your four functions already know the rules. The game has to remember only two things: the
    secret, and how many guesses have been used. Start with step 1, a single turn.
  - >-
    An invalid entry costs nothing, so you cannot know how many times you will ask. Use a `while`
    loop, and count a guess only once you know that it is valid. `score_guess` returns a pair:
    unpack it, because `format_score` takes two arguments.
  - >-
    Inside the function, choose a secret from all the codes and start a counter at zero. While the
    counter is below `MAX_GUESSES`, read an entry. If it is not a code, say so. Otherwise count it
    and print its `Score:` line, and if it is the secret, print the count and return. After the
    loop, which only a losing player gets past, print the secret.

score_pegs:
  - >-
    Blacks work just as pluses do. Whites are hard to count directly, but blacks and whites
    together are not. Look at the gloves again.
  - >-
    One colour makes as many pairs as the side with fewer of it has pegs. Add that up over the
    colours, each colour once, and you have all the pairs. Some of those pairs are the blacks.
  - >-
    In one loop, count the places where the two strings agree: the blacks. In a second loop, over
    the set of the guess's colours, add up the smaller of the colour's two counts. The whites are
    that total without the blacks. Return the blacks, then the whites.

score_pegs_examples:
  - >-
    Most wrong scorers are right as long as no colour repeats. Repeat a colour that is in both
    the guess and the secret.
  - >-
    Vary where the repeat is: in the guess only, in the secret only, in both. Vary where the black
    is too: before the other pegs of its colour, or after them.
  - >-
    Write one example for each of these: a colour twice in the guess and once in the secret; the
    reverse; two colours that are twice on each side, with no blacks; a black whose colour also
    stands earlier in the guess; all the right colours, with no repeats and no blacks. Score each
    on paper, blacks first.
