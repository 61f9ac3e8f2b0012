"""Speed and memory, measured beside peers. Each module is one command."""
