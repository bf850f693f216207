# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_chatty: []
right_global_words: []
right_second_try: []
wrong_repeat_costs: [hangman]
wrong_seven_lives: [hangman]
wrong_blank_lines: [load_words]
