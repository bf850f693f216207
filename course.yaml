# yaml-language-server: $schema=course.schema.json
# The course's numbers stand here and nowhere else. After a change, run `guesskit build`.
format: 1
title: Guessing games in Python

# Draws the hidden checks' cases. Students never get it: choose your own.
seed: 20261

limits:
  call_seconds: 2
  rule_seconds: 30
  memory_mb: 1024
  output_kb: 1000

stages:
  - name: start
    title: Start here
    notebook: 00_start.ipynb

  - name: warmer_colder
    title: Warmer or colder
    notebook: 01_warmer_colder.ipynb
    rules:
      lowest: 1
      highest: 100
      max_attempts: 7
    exercises:
      - {name: get_hint, points: 4}
      - {name: is_valid_guess, points: 3}
      - {name: number_guessing_game, points: 8, uses: [get_hint, is_valid_guess]}
      - {name: narrow, points: 3, uses: [get_hint]}
      - {name: get_hint_examples, points: 2}

  - name: shapes
    title: Shapes in a row
    notebook: 02_shapes.ipynb
    rules:
      shape_names: [circle, triangle, square, rectangle, pentagon]
      max_guesses: 5
      max_warnings: 3
    exercises:
      - {name: random_arrangement, points: 3}
      - name: find_position
        points: 2
        or_globals: [null, secret_arrangement]
      - {name: parse_guess, points: 3}
      - name: check_guess
        points: 4
        uses: [find_position]
        or_globals: [player_guess, secret_arrangement]
      - {name: check_guess_examples, points: 2}
      - {name: apply_penalty, points: 2}
      - name: shape_game
        points: 7
        uses: [random_arrangement, find_position, parse_guess, check_guess, apply_penalty]
      - {name: possible_arrangements, points: 2, uses: [find_position, check_guess]}

  - name: guess_it
    title: Guess-It
    notebook: 03_guess_it.ipynb
    rules: &guess_it_rules
      code_length: 4
      max_guesses: 10
    exercises:
      - {name: is_valid_code, points: 3}
      - {name: all_codes, points: 2, uses: [is_valid_code], call_seconds: 5}
      - {name: score_guess, points: 4}
      - {name: format_score, points: 2}
      - name: guess_it_game
        points: 7
        uses: [is_valid_code, all_codes, score_guess, format_score]
        call_seconds: 5
      - {name: score_pegs, points: 5}
      - {name: score_pegs_examples, points: 2}

  - name: solver
    title: A solver for Guess-It
    notebook: 04_solver.ipynb
    rules: *guess_it_rules
    exercises:
      - {name: filter_candidates, points: 3}
      - {name: partition, points: 4, uses: [filter_candidates]}
      - {name: random_guess, points: 2}
      - {name: expected_remaining, points: 3, uses: [filter_candidates, partition]}
      - {name: expected_remaining_examples, points: 2}
      - {name: best_guess, points: 5, uses: [filter_candidates, partition, expected_remaining]}
      - {name: find_mistakes, points: 3, uses: [filter_candidates]}
      - name: solver_game
        points: 5
        uses: [filter_candidates, partition, random_guess, expected_remaining, best_guess, find_mistakes]
        call_seconds: 15
      - name: choose_guess
        points: 3
        uses: [filter_candidates, partition, random_guess, expected_remaining, best_guess]
        call_seconds: 5
