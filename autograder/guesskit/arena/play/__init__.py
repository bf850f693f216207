"""The games as a person plays them. The terminal and the widgets both drive these matches."""
