"""What happened in one world: its record, the timeline made from that, and the problems that it shows."""
