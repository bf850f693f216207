"""Turn a lesson's source into the cells, starters and predictions that students get."""
