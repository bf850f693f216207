"""From files to hand-ins: whose each is, what it holds, and which copy counts."""
