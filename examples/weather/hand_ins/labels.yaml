# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_loops: []
right_axes: []
right_one_cell: []
wrong_overall_mean: [anomalies]
wrong_in_place: [anomalies]
wrong_no_days: [plot_highs]
