"""Times Ingot against llama.cpp and against the machine's ceilings."""
