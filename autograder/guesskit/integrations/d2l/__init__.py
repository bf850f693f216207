"""D2L Brightspace: its submissions download and its grades export."""
