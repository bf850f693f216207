# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_main: []
right_bare_except: []
right_table: []
wrong_asks_twice_only: [coins]
wrong_no_nickel: [coins]
wrong_exit_status: [coins]
