"""A function for each command. It takes the options and the terminal, and gives the exit status."""
