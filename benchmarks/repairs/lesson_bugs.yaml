# Model-written bugs for lesson_bugs.py, under the names of the files in lesson_solutions/.
# `wrong` replaces `right`, which occurs once in that file. The true lines are those that end in
# ` #!`, a mark that is removed before grading. Without a mark the true line is the changed one,
# and if `wrong` is empty, the lines before and after the gap are both true.
# The kinds and the order decide the halves, so an edit can move bugs from one half to the other.
warmer_colder_a:
  - exercise: get_hint
    kind: missing call
    right: "abs(secret_number - previous_guess)"
    wrong: "secret_number - previous_guess"
  - exercise: get_hint
    kind: wrong indentation
    right: "    return answer"
    wrong: "        return answer"
  - exercise: is_valid_guess
    kind: wrong operator
    right: "LOWEST or guess"
    wrong: "LOWEST and guess"
  - exercise: is_valid_guess
    kind: early return
    right: "            return False\n    return True"
    wrong: "            return False\n        return True #!"
  - exercise: number_guessing_game
    kind: missing line
    right: "        tried.append(guess)\n"
    wrong: ""
  - exercise: number_guessing_game
    kind: wrong indentation
    right: "        last = guess"
    wrong: "            last = guess"
  - exercise: number_guessing_game
    kind: missing conversion
    right: "str(attempts)"
    wrong: "attempts"
  - exercise: narrow
    kind: wrong variable
    right: "result.append(candidates[i])"
    wrong: "result.append(i)"
  - exercise: narrow
    kind: reset in the wrong place
    right: "    result = []\n    for i in range(len(candidates)):"
    wrong: "    for i in range(len(candidates)):\n        result = [] #!"
warmer_colder_b:
  - exercise: get_hint
    kind: wrong text
    right: "'Same Distance'"
    wrong: "'Same distance'"
  - exercise: is_valid_guess
    kind: off by one
    right: "range(LOWEST, HIGHEST+1)"
    wrong: "range(LOWEST, HIGHEST)"
  - exercise: number_guessing_game
    kind: wrong index
    right: "guesses[-2]"
    wrong: "guesses[-1]"
  - exercise: number_guessing_game
    kind: missing line
    right: "            break\n"
    wrong: ""
  - exercise: narrow
    kind: missing copy
    right: "candidates.copy()"
    wrong: "candidates"
  - exercise: number_guessing_game
    kind: wrong order
    right: "get_hint(g, guesses[-2], target)"
    wrong: "get_hint(guesses[-2], g, target)"
shapes_a:
  - exercise: random_arrangement
    kind: result misused
    right: "    random.shuffle(order)"
    wrong: "    order = random.shuffle(order)"
  - exercise: find_position
    kind: off by one
    right: "    i = 0"
    wrong: "    i = 1"
  - exercise: parse_guess
    kind: result misused
    right: "    text = text.lower()"
    wrong: "    text.lower()"
  - exercise: parse_guess
    kind: missing line
    right: "        if ch in letters:\n            return None\n"
    wrong: ""
  - exercise: check_guess
    kind: wrong condition
    right: "mine == real + 1 or mine == real - 1"
    wrong: "mine == real + 1 or real - 1"
  - exercise: check_guess
    kind: early return
    right: "    return feedback"
    wrong: "        return feedback"
  - exercise: apply_penalty
    kind: wrong order
    right: "return (warnings_remaining, guesses_remaining)"
    wrong: "return (guesses_remaining, warnings_remaining)"
  - exercise: shape_game
    kind: result misused
    right: "warnings, lives = apply_penalty(warnings, lives)"
    wrong: "apply_penalty(warnings, lives)"
  - exercise: shape_game
    kind: reset in the wrong place
    right: "    warnings = MAX_WARNINGS\n    while lives > 0:"
    wrong: "    while lives > 0:\n        warnings = MAX_WARNINGS #!"
  - exercise: possible_arrangements
    kind: wrong variable
    right: "keep.append(option)"
    wrong: "keep.append(would_get)"
shapes_b:
  - exercise: random_arrangement
    kind: missing line
    right: "(SHAPES)\n        if pick not in row:\n            row.append(pick)"
    wrong: "(SHAPES) #!\n        row.append(pick) #!"
  - exercise: find_position
    kind: wrong order
    right: "        if item == shape:\n            return index\n        index = index + 1"
    wrong: "        index = index + 1 #!\n        if item == shape:\n            return index"
  - exercise: parse_guess
    kind: wrong variable
    right: "clean = clean.replace(\",\", \"\")"
    wrong: "clean = text.replace(\",\", \"\")"
  - exercise: parse_guess
    kind: missing conversion
    right: "return list(clean)"
    wrong: "return clean"
  - exercise: check_guess
    kind: missing call
    right: "abs(i - j) == 1"
    wrong: "i - j == 1"
  - exercise: apply_penalty
    kind: wrong condition
    right: "    else:\n        g = g - 1"
    wrong: "    if w == 0: #!\n        g = g - 1"
  - exercise: shape_game
    kind: wrong operator
    right: "guesses_left > 0 and not solved"
    wrong: "guesses_left > 0 or not solved"
  - exercise: shape_game
    kind: wrong variable
    right: "{MAX_GUESSES - guesses_left}"
    wrong: "{guesses_left}"
  - exercise: possible_arrangements
    kind: wrong order
    right: "check_guess(guess, c)]"
    wrong: "check_guess(c, guess)]"
guess_it_a:
  - exercise: is_valid_code
    kind: missing conversion
    right: "code[0] == \"0\""
    wrong: "code[0] == 0"
  - exercise: is_valid_code
    kind: missing line
    right: "        seen.append(digit)\n"
    wrong: ""
  - exercise: all_codes
    kind: wrong variable
    right: "result.append(text)"
    wrong: "result.append(n)"
  - exercise: score_guess
    kind: wrong condition
    right: "elif guess[i] in secret"
    wrong: "if guess[i] in secret"
  - exercise: score_guess
    kind: off by one
    right: "    misplaced = 0\n    for i in range(len(guess)):"
    wrong: "    misplaced = 0\n    for i in range(len(guess) - 1): #!"
  - exercise: format_score
    kind: wrong operator
    right: "signs += \"-\""
    wrong: "signs = \"-\""
  - exercise: guess_it_game
    kind: missing line
    right: "            continue\n"
    wrong: ""
  - exercise: guess_it_game
    kind: wrong order
    right: "        if not is_valid_code(entry):\n            print(\"Not a valid code\")\n            continue\n        count += 1"
    wrong: "        count += 1 #!\n        if not is_valid_code(entry):\n            print(\"Not a valid code\")\n            continue"
  - exercise: score_pegs
    kind: missing line
    right: "            secret_left.remove(peg)\n"
    wrong: ""
  - exercise: score_pegs
    kind: wrong variable
    right: "if peg in secret_left:"
    wrong: "if peg in secret:"
guess_it_b:
  - exercise: is_valid_code
    kind: missing call
    right: "code.isdecimal() and"
    wrong: "code.isdecimal and"
  - exercise: all_codes
    kind: wrong indentation
    right: "        number += 1"
    wrong: "            number += 1"
  - exercise: score_guess
    kind: wrong operator
    right: "common += 1"
    wrong: "common =+ 1"
  - exercise: format_score
    kind: print for return
    right: "return pluses + minuses"
    wrong: "print(pluses + minuses)"
  - exercise: guess_it_game
    kind: off by one
    right: "{turn + 1}"
    wrong: "{turn}"
  - exercise: guess_it_game
    kind: wrong indentation
    right: "    print(f'Bad luck"
    wrong: "        print(f'Bad luck"
  - exercise: score_pegs
    kind: missing call
    right: "in set(secret)"
    wrong: "in secret"
  - exercise: score_pegs
    kind: wrong indentation
    right: "        total = total + min"
    wrong: "    total = total + min"
solver_a:
  - exercise: filter_candidates
    kind: early return
    right: "    return fits"
    wrong: "            return fits"
  - exercise: partition
    kind: off by one
    right: "piles[s] = 1"
    wrong: "piles[s] = 0"
  - exercise: random_guess
    kind: off by one
    right: "len(candidates) - 1)"
    wrong: "len(candidates))"
  - exercise: expected_remaining
    kind: wrong variable
    right: "squares / len(candidates)"
    wrong: "squares / len(piles)"
  - exercise: best_guess
    kind: missing line
    right: "            lowest = value\n"
    wrong: ""
  - exercise: find_mistakes
    kind: wrong variable
    right: "wrong.append(i)"
    wrong: "wrong.append(guess)"
  - exercise: solver_game
    kind: result misused
    right: "possible = filter_candidates(possible, mine, reply)"
    wrong: "filter_candidates(possible, mine, reply)"
  - exercise: solver_game
    kind: wrong condition
    right: "while reply == None:"
    wrong: "if reply == None:"
solver_b:
  - exercise: partition
    kind: reset in the wrong place
    right: "    tally = {}\n    for secret in candidates:"
    wrong: "    for secret in candidates:\n        tally = {} #!"
  - exercise: expected_remaining
    kind: wrong operator
    right: "n * n for"
    wrong: "n ^ 2 for"
  - exercise: best_guess
    kind: wrong variable
    right: "return codes[place]"
    wrong: "return candidates[place]"
  - exercise: find_mistakes
    kind: wrong indentation
    right: "        turn += 1"
    wrong: "            turn += 1"
  - exercise: filter_candidates
    kind: wrong index
    right: "if score == score_guess(guess, x)]"
    wrong: "if score[0] == score_guess(guess, x)[0]]"
  - exercise: solver_game
    kind: missing line
    right: "            print('Found it')\n            return\n        codes = filter_candidates(codes, guess, score)\n"
    wrong: "            print('Found it') #!\n        codes = filter_candidates(codes, guess, score) #!\n"
