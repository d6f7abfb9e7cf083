"""`make chaos`: real processes under load, with seeded faults, judged by what the simulator received."""
