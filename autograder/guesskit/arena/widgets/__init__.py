"""The games as notebook widgets. Only `panel` needs ipywidgets."""
