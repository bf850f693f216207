"""Let a person play the games. The terminal and the notebook widget both drive a `Game`."""
